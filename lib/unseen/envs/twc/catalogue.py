"""The rooms and things of our own games. Where a thing belongs is model-labelled. No agent may import this."""

from dataclasses import dataclass

# room -> (its containers, its supporters)
ROOMS = {
    "kitchen": (
        "refrigerator, freezer, dishwasher, kitchen cabinet, utensil drawer, garbage can, microwave",
        "countertop, kitchen table, spice rack, bar stool",
    ),
    "bedroom": ("closet, dresser, jewelry box", "bed, bedside table, writing desk, rocking chair, ottoman"),
    "bathroom": ("medicine cabinet, waste bin, bathtub", "towel bar, soap dish, toilet, vanity, step stool"),
    "laundry room": ("washing machine, hamper, tumble dryer, broom closet", "ironing board, folding table, bench"),
    "hallway": ("shoe cupboard", "coat rack, hat stand, umbrella stand, key hook, console table"),
    "lounge": ("toy chest, paper bin, fireplace", "couch, bookshelf, coffee table, television stand, recliner"),
    "garage": ("toolbox, recycling bin", "bike rack, garden shelf, workbench, sawhorse, ladder"),
    "study": ("filing cabinet, pencil case, waste basket", "bookcase, office desk, swivel chair, window sill"),
}

_CLOTHES = (
    "sweater, polo shirt, skirt, blouse, pullover, nightgown, vest, tunic, sweatshirt, jersey, kimono, leotard, "
    "turtleneck, camisole, sarong, tracksuit, poncho, romper"
)
_DISHES = "plate, bowl, mug, skillet, saucer, colander, casserole dish, wok, goblet, teacup, platter, ramekin"
_CUTLERY = "fork, teaspoon, spatula, ladle, peeler, butter knife, corkscrew, tablespoon, skewer"
_FRESH = "cucumber, lettuce, salmon fillet, yogurt, cabbage, sausage, steak, broccoli, zucchini, carrot, leek, trout"
_COLOURS = "red, blue, green, black, grey, striped"

# (things, the words that may come before them, where they then belong)
_GROUPS = (
    (_CLOTHES, "clean, ironed", "closet, dresser"),
    (_CLOTHES, "dirty, stained, muddy", "washing machine, hamper"),
    (_CLOTHES, "wet, damp", "tumble dryer"),
    (_DISHES, "clean", "kitchen cabinet"),
    (_CUTLERY, "clean", "utensil drawer"),
    (f"{_DISHES}, {_CUTLERY}", "dirty, greasy", "dishwasher"),
    (_FRESH, "fresh, raw", "refrigerator"),
    (_FRESH, "rotten, moldy", "garbage can, waste bin"),
    (_FRESH, "frozen", "freezer"),
    ("paprika, cinnamon, oregano, nutmeg, cumin, turmeric", "dried, ground", "spice rack"),
    ("necklace, bracelet, brooch, earring, pendant, anklet", "gold, silver", "jewelry box"),
    ("pillow, quilt, bedspread, comforter, bolster, bedsheet", _COLOURS, "bed"),
    ("alarm clock, reading lamp, sleep mask", "", "bedside table"),
    ("aspirin, cough syrup, bandage, thermometer, ointment, antiseptic, inhaler, painkiller, antacid", "",
     "medicine cabinet"),
    ("washcloth, bath towel, flannel", _COLOURS, "towel bar"),
    ("tissue, cotton swab, razor blade", "used", "waste bin"),
    ("hairbrush, comb, lipstick, mascara, perfume, hair dryer", "", "vanity"),
    ("mop, dustpan, broom, vacuum cleaner, feather duster, squeegee", "", "broom closet"),
    ("sneaker, sandal, loafer, boot, slipper, moccasin, clog, stiletto, galosh", _COLOURS, "shoe cupboard"),
    ("parka, raincoat, anorak, overcoat, windbreaker, cloak", _COLOURS, "coat rack"),
    ("fedora, beret, bonnet, beanie, sombrero, trilby", _COLOURS, "hat stand"),
    ("parasol, walking stick, umbrella", "", "umbrella stand"),
    ("car key, key ring, key fob", "", "key hook"),
    ("doll, teddy bear, rattle, puppet, yo-yo, spinning top, jigsaw puzzle, kazoo, action figure", "", "toy chest"),
    ("novel, atlas, dictionary, encyclopedia, biography, cookbook, thesaurus, almanac, anthology", "old, thick",
     "bookshelf, bookcase"),
    ("log, kindling, firelighter", "", "fireplace"),
    ("remote control, game console, DVD player", "", "television stand"),
    ("receipt, envelope, leaflet, wrapper, napkin, flyer", "crumpled, torn", "paper bin, waste basket"),
    ("hammer, wrench, screwdriver, chisel, mallet, hacksaw, spanner, drill bit, crowbar", "rusty, new", "toolbox"),
    ("soda can, milk carton, wine bottle, jam jar, cereal box, tin", "empty", "recycling bin"),
    ("bicycle, tandem, unicycle", _COLOURS, "bike rack"),
    ("trowel, flowerpot, watering can, seed packet, fertilizer, pruner", "", "garden shelf"),
    ("invoice, contract, tax return, bank statement, certificate, warranty", "", "filing cabinet"),
    ("crayon, eraser, highlighter, ballpoint pen, protractor, marker", "", "pencil case"),
    ("laptop, stapler, keyboard, calculator, monitor, printer", "", "office desk"),
)  # fmt: skip


@dataclass(frozen=True)
class Item:
    noun: str
    adjectives: tuple[str, ...]
    places: frozenset[str]


def names(listed: str) -> list[str]:
    return listed.split(", ")


def items(held_out: bool) -> list[Item]:
    """Every third noun is held out, whatever word comes before it."""
    nouns = list(dict.fromkeys(noun for things, _, _ in _GROUPS for noun in names(things)))
    return [
        Item(noun, tuple(names(adjectives)), frozenset(names(places)))
        for things, adjectives, places in _GROUPS
        for noun in names(things)
        if (nouns.index(noun) % 3 == 2) == held_out
    ]
