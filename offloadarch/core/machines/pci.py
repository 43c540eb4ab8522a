"""GPUs on the PCI bus, and the processor behind each PCI ID."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from offloadarch.core import catalog
from offloadarch.core.machines import sysfs
from offloadarch.core.vendor import VendorName, vendor_of, vendors

BUS = "sys/bus/pci/devices"
# The PCI classes of display controllers and of accelerators, such as the MI300X.
_GPU_CLASSES = (0x03, 0x12)


class Card(NamedTuple):
    processor: str
    product: str | None


@catalog.derived
def cards(vendor: VendorName) -> Mapping[int, Card]:
    """Return a vendor's cards by their device IDs. Its pci.json has those whose product the catalog does not name."""
    has_table = os.path.exists(catalog.data_path("pci", vendor))
    unnamed = catalog.load("pci", vendor)["devices"] if has_table else {}
    ids = {Card(processor, None): device_ids for processor, device_ids in unnamed.items()}
    for processor, products in catalog.having("pci").items():
        if vendor_of(processor) == vendor:
            ids |= {Card(processor, product): device_ids for product, device_ids in products.items()}
    return {int(device_id, 16): card for card, device_ids in ids.items() for device_id in device_ids.split()}


def vendor_ids() -> dict[str, VendorName]:
    """Return the vendors by their PCI IDs, as four hex digits."""
    return {f"{vendor.pci_id:04x}": name for name, vendor in vendors().items() if vendor.pci_id}


def card(pci_id: str) -> Card | None:
    """Return the card that has an ID such as "1002:744c", which is the vendor's number and the device's."""
    vendor_id, _, device_id = pci_id.lower().partition(":")
    vendor = vendor_ids().get(vendor_id)
    return cards(vendor).get(int(device_id, 16)) if vendor else None


def gpu_folders(root: str) -> list[str]:
    """Return the sysfs folder of every GPU on the bus, whoever made it."""
    folders = []
    for address in sysfs.names(root, BUS):
        class_code = sysfs.number(root, BUS, address, "class")
        if class_code is not None and class_code >> 16 in _GPU_CLASSES:
            folders.append(os.path.join(root, BUS, address))
    return folders
