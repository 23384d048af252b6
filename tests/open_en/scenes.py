"""Scenes that no training has seen."""

import json

from deixis.service.web.status_routes import SAMPLES


def sample(name):
    return json.loads((SAMPLES / f"{name}-objects.json").read_text())


def thing(id, label, box, **attributes):
    return {"id": id, "label": label, "box": box, **attributes}


DESK = {
    "width": 640,
    "height": 480,
    "objects": [
        thing("mug-1", "cup", [40, 300, 110, 380], color="red"),
        thing("laptop-1", "laptop", [125, 200, 330, 390], color="gray", brand="Acme"),
        thing("bowl-1", "bowl", [400, 320, 520, 390], color="white"),
        thing("apple-1", "apple", [430, 300, 480, 350], color="green", price=0.4),
        thing("apple-2", "apple", [570, 400, 620, 450], color="red", price=0.55),
        thing("mug-2", "cup", [540, 150, 600, 220], color="blue"),
    ],
}

ROOM = {
    "viewer": [0, -3, 1.6],
    "objects": [
        {"id": "t", "label": "table", "position": [0, 0, 0.375], "extent": [1.6, 0.8, 0.75]},
        {
            "id": "b",
            "label": "book",
            "position": [-0.5, 0, 0.77],
            "extent": [0.2, 0.3, 0.04],
            "rgb": [170, 30, 30],
        },
        {
            "id": "v",
            "label": "vase",
            "position": [0.5, 0.1, 0.9],
            "extent": [0.1, 0.1, 0.3],
            "rgb": [40, 80, 190],
        },
        {"id": "g", "label": "backpack", "position": [0.2, 0, 0.2], "extent": [0.3, 0.2, 0.4]},
        {"id": "c", "label": "office chair", "position": [1.6, 0.2, 0.5], "extent": [0.6, 0.6, 1.0]},
    ],
}

SHELF = {
    "objects": [
        thing("a", "granola", [20, 40, 140, 200], price=4.25, stock=4, calories=450),
        thing("b", "cardboard box", [200, 100, 320, 200]),
        thing(
            "c", "jam", [400, 120, 470, 200], price=1.5, stock=0, calories=250, flavor="blueberry", code="J-7"
        ),
        thing("d", "milk", [30, 300, 110, 460], price=1.2, weight_kg=1.03, color="white"),
        thing("e", "torque wrench", [160, 420, 280, 460], price=30, rusty=True, year=2011),
        thing("f", "scissors", [390, 410, 490, 460], price=6, year=2020, color="red"),
    ]
}

TOYS = [
    dict(zip(("size", "color", "material", "shape", "x", "y"), toy, strict=True))
    for toy in [
        ("large", "red", "metal", "cube", 0.1, 0.6),
        ("small", "blue", "metal", "cube", 0.7, 0.2),
        ("large", "red", "metal", "sphere", 0.3, 0.8),
        ("small", "yellow", "rubber", "sphere", 0.9, 0.4),
        ("small", "green", "rubber", "cylinder", 0.5, 0.5),
        ("small", "green", "rubber", "cylinder", 0.58, 0.55),
    ]
]

PARK = {
    "width": 640,
    "height": 480,
    "labels": ["person", "dog", "bench"],
    "objects": [
        thing("p1", "person", [60, 100, 180, 420], color={"red": 0.85, "black": 0.15}),
        thing("dog", "dog", [200, 320, 320, 420], color={"brown": 0.9, "white": 0.1}),
        thing("p2", "person", [450, 110, 560, 420], color={"blue": 0.9, "gray": 0.1}),
    ],
}
