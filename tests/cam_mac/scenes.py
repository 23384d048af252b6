KEYS = "id", "x", "y", "size", "color", "material", "shape"
TABLE = [
    dict(zip(KEYS, values, strict=True))
    for values in (
        ("a", 0.1, 0.5, "large", "red", "metal", "cube"),
        ("b", 0.3, 0.9, "small", "blue", "rubber", "sphere"),
        ("c", 0.5, 0.2, "small", "green", "metal", "cube"),
        ("d", 0.8, 0.7, "large", "gray", "rubber", "cylinder"),
    )
]
