"""Who a row is: id columns, record numbers, and people who recur under other ids."""
