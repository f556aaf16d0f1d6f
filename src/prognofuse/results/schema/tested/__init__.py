"""How the models did on patients that they had not seen."""
