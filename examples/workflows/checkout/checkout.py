def total(prices, discount):
    """What the prices come to, less a discount given as a share such as 0.25."""
    return sum(prices) * discount
