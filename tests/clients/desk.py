"""A labelled scene, as a detector might give it."""

DESK = {
    "width": 640,
    "height": 480,
    "objects": [
        {"id": "red", "label": "cup", "box": [40, 300, 110, 380], "color": "red"},
        {"id": "laptop", "label": "laptop", "box": [125, 200, 330, 390]},
        {"id": "bowl", "label": "bowl", "box": [400, 320, 520, 390]},
        {"id": "blue", "label": "cup", "box": [540, 150, 600, 220], "color": "blue"},
    ],
}
