"""Tables, queries and migrations. Each query takes the connection to run on."""
