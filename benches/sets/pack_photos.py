"""Gather the photographs for `make.py sift`: pack_photos.py DIR.

They come from Debian 12's wallpaper packages, whose copyright files give each one's author and licence.
It needs apt-get, and opencv-python-headless from PyPI.
"""

import sys
from pathlib import Path

import cv2
from debian_package import unpacked

# For each package: a name, a path under usr/share, and the width and height to scale it to.
PHOTOS = {
    "lomiri-wallpapers-16.04": [
        ("aitzgorri", "backgrounds/aitzgorri_by_Aitzol_Berasategi.jpg", 3088, 2056),
        ("analogpattern", "backgrounds/analogpattern_by_Peter_Nerlich.jpg", 2880, 2160),
        ("dragonfly", "backgrounds/Dragonfly_by_Bolly.jpg", 2112, 1584),
        ("friends", "backgrounds/friends_by_Aitzol_Berasategi.jpg", 2056, 3088),
        ("life", "backgrounds/life_by_Aitzol_Berasategi.jpg", 3088, 2056),
        ("picosdeeuropa", "backgrounds/picosdeeuropa_by_Aitzol_Berasategi.jpg", 3264, 2448),
        ("picture_0b", "backgrounds/Picture_0B_by_freespace.jpg", 2572, 1740),
        ("picture_1a", "backgrounds/Picture_1A_by_freespace.jpg", 1365, 1074),
        ("seeding", "backgrounds/seeding_by_Clements_Engelhardt.jpg", 2000, 1125),
        ("sunset", "backgrounds/sunset_by_Aitzol_Berasategi.jpg", 3200, 2133),
        ("wine", "backgrounds/Wine_by_Jakkub_Mede.jpg", 2135, 3200),
    ],
    "mate-backgrounds": [
        ("blinds", "backgrounds/mate/nature/Blinds.jpg", 1920, 1200),
        ("dune", "backgrounds/mate/nature/Dune.jpg", 1680, 1050),
        ("raindrops", "backgrounds/mate/nature/RainDrops.jpg", 1920, 1200),
        ("wood", "backgrounds/mate/nature/Wood.jpg", 2560, 1920),
    ],
    "plasma-workspace-wallpapers": [
        ("bythewater", "wallpapers/BytheWater/contents/images/2560x1600.jpg", 2560, 1600),
        ("coldripple", "wallpapers/ColdRipple/contents/images/2560x1600.jpg", 2560, 1600),
        ("eveningglow", "wallpapers/EveningGlow/contents/images/2560x1600.jpg", 2560, 1600),
        ("fallenleaf", "wallpapers/FallenLeaf/contents/images/2560x1600.jpg", 2560, 1600),
        ("onestandsout", "wallpapers/OneStandsOut/contents/images/2560x1600.jpg", 2560, 1600),
        ("path", "wallpapers/Path/contents/images/2560x1600.jpg", 2560, 1600),
    ],
    "lomiri-wallpapers-20.04": [
        ("kleiber", "backgrounds/Kleiber_by_Lukas_Baubkus.jpg", 3014, 1696),
    ],
}


def main(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for package, photos in PHOTOS.items():
        with unpacked(package) as root:
            for name, path, width, height in photos:
                grey = cv2.imread(str(root / "usr/share" / path), cv2.IMREAD_GRAYSCALE)
                scaled = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
                cv2.imwrite(str(out / f"{name}.jpg"), scaled, [cv2.IMWRITE_JPEG_QUALITY, 80])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
