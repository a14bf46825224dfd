"""A `Client` for each way of reaching a model. `clients` picks among them and the embedded engine."""
