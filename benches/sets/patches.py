"""Any number of descriptors in SIFT's layout, from textured places in the photographs.

Each patch is scaled and stretched at random, and turned to its mean gradient.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

BATCH = 1 << 18


class Patches:
    SIDE, MARGIN, WIDTH = 18, 56, 3264

    def __init__(self, photos: Path) -> None:
        strips, places, top = [], [], 0
        for photo in sorted(photos.glob("*.jpg")):
            image = torch.from_numpy(np.array(Image.open(photo).convert("L"))).cuda().float()[None, None]
            for _ in range(3):
                smooth = F.avg_pool2d(image, 3, 1, 1, count_include_pad=False)
                texture = F.avg_pool2d((smooth - F.avg_pool2d(smooth, 9, 1, 4)).abs(), 9, 1, 4)[0, 0]
                inner = texture[self.MARGIN : -self.MARGIN, self.MARGIN : -self.MARGIN]
                places.append((inner > 1.5).nonzero() + torch.tensor([top + self.MARGIN, self.MARGIN], device="cuda"))
                strips.append(F.pad(smooth[0, 0], (0, self.WIDTH - smooth.shape[3])))
                top += smooth.shape[2]
                image = F.avg_pool2d(image, 2)
        self.atlas, self.places = torch.cat(strips)[None, None], torch.cat(places).flip(1).float()
        steps = torch.arange(self.SIDE, device="cuda") - (self.SIDE - 1) / 2
        self.grid = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1).reshape(-1, 2)
        cells = torch.arange(4, device="cuda")[:, None] * 4 - 6
        tent = (1 - (steps[1:-1] - cells).abs() / 4).clamp(min=0) * torch.exp(-(steps[1:-1] ** 2) / 128)
        self.pooling = torch.kron(tent, tent).T.half()

    def gradients(self, centres: Tensor, warps: Tensor) -> tuple[Tensor, Tensor]:
        size = torch.tensor(self.atlas.shape[:1:-1], device="cuda")
        points = centres[:, None] + self.grid[:, :1] * warps[:, None, 0] + self.grid[:, 1:] * warps[:, None, 1]
        patch = F.grid_sample(self.atlas, (points * (2 / size) - 1)[None], align_corners=False)
        patch = patch.reshape(-1, self.SIDE, self.SIDE)
        across, down = patch[:, 1:-1, 2:] - patch[:, 1:-1, :-2], patch[:, 2:, 1:-1] - patch[:, :-2, 1:-1]
        return across.flatten(1), down.flatten(1)

    def chunks(self, rows: int, seed: int) -> Iterator[Tensor]:
        rng = torch.Generator("cuda").manual_seed(seed)
        for count in (min(BATCH, rows - first) for first in range(0, rows, BATCH)):
            centres = self.places[torch.randint(len(self.places), (count,), generator=rng, device="cuda")]
            draws = torch.rand(count, 3, generator=rng, device="cuda")
            warps = 2 ** draws[:, :2, None] * turns(draws[:, 2] * math.tau)
            across, down = self.gradients(centres, warps)
            upright = turns(torch.atan2(down.sum(1), across.sum(1)))
            across, down = self.gradients(centres, (upright[..., None] * warps[:, None]).sum(2))
            angle, size = (torch.atan2(down, across) * (8 / math.tau)).half(), torch.hypot(across, down).half()
            bins = torch.arange(8, device="cuda", dtype=torch.half)[:, None]
            shares = (((angle[:, None] - bins) % 8 - 4).abs() - 3).clamp(min=0) * size[:, None]
            sums = F.normalize((shares @ self.pooling).flatten(1).float()).clamp(max=0.2)
            yield (F.normalize(sums) * 512).clamp(max=255).to(torch.uint8)


def turns(angles: Tensor) -> Tensor:
    return torch.stack([angles.cos(), angles.sin(), -angles.sin(), angles.cos()], 1).reshape(-1, 2, 2)
