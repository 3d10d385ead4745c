"""Tables picked by description alone, and not run until the design of `auto()` was settled."""

# name: (R package, columns to drop)
HELD_OUT_SOURCES = {
    "gbsg": ("survival", ["pid"]),
    "blood_storage": ("medicaldata", []),
    "Fertility": ("Stat2Data", []),
    "bdims": ("openintro", []),
    "ncbirths": ("openintro", []),
    "SaratogaHouses": ("mosaicData", []),
    "NMES1988": ("AER", []),
}
