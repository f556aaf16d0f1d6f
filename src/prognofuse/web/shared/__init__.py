"""What every server needs: who may connect, a guard on each request, and a port."""
