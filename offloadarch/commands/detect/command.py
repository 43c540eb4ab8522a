"""The `detect` command: describes this machine and its GPUs."""

import os
from collections import defaultdict
from collections.abc import Sequence

from offloadarch.commands.detect.options import DetectRequest
from offloadarch.commands.load_catalog import load_catalog
from offloadarch.core.machines import local
from offloadarch.core.machines.model import Detection, Device


def detect(request: DetectRequest) -> Detection:
    load_catalog()
    return local.detect(request.sysroot, os.environ, request.physical)


def by_card(devices: Sequence[Device]) -> list[list[Device]]:
    """Group devices by the card that they are on. A card has several only if it is split into partitions."""
    cards = defaultdict(list)
    for index, device in enumerate(devices):
        card = device.pci_address if device.is_partition else index
        cards[card, device.target_id].append(device)
    return list(cards.values())
