"""Prices, in whole cents."""


def postage(grams: int) -> int:
    """300 cents up to a kilogram, and 100 more for each further kilogram begun."""
    if grams <= 1000:
        return 300
    further = (grams - 1) // 1000
    return 300 + 100 * further


def label(cents: int) -> str:
    """The price as it is printed, such as $3.05. Nothing at all is "free"."""
    if cents == 0:
        return "free"
    dollars, rest = divmod(cents, 100)
    return f"${dollars}.{rest:02d}"
