"""From the paths that `doctor` is given to the installations that it judges."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from offloadarch.commands.doctor import variants
from offloadarch.commands.doctor.areas import Area, Explorer, ImageSettings
from offloadarch.commands.doctor.company import Company
from offloadarch.commands.doctor.inventory import Inventory
from offloadarch.commands.doctor.variants import Release
from offloadarch.formats.model import Location
from offloadarch.support.notes import Note
from offloadarch.support.progress import Progress
from offloadarch.support.wording import counted, listed


class Installation(NamedTuple):
    """Libraries that are used together: those of one container image, or all the others."""

    company: Company
    image: ImageSettings | None = None


class Survey(NamedTuple):
    paths: tuple[str, ...]
    installations: list[Installation]
    notes: list[Note]


class Surveyor:
    """Surveys any number of sets of paths, and reads each file once."""

    def __init__(self, environment: Mapping[str, str], ignore: Sequence[str], progress: Progress) -> None:
        self._environment = environment
        self._explorer = Explorer(environment, ignore, progress)

    def survey(self, paths: Sequence[str], are_named: bool) -> Survey:
        by_image: dict[ImageSettings | None, list[Area]] = defaultdict(list)
        for path in dict.fromkeys(paths):
            for area in self._explorer.areas(path, are_named, is_alone=len(paths) == 1):
                by_image[area.image].append(area)
        notes: list[Note] = []
        installations = [self._installation(areas, image, notes) for image, areas in by_image.items()]
        if not any(each.company.libraries for each in installations):
            notes.append(Note("no-device-code", listed(paths), f"found no device code in {listed(paths)}."))
        return Survey(tuple(paths), installations, notes)

    def notes(self) -> list[Note]:
        ignored = self._explorer.ignored
        if not ignored:
            return []
        return [
            Note("left-out", str(min(ignored)), f"ignored {counted(len(ignored), 'file')}, such as {min(ignored)}.")
        ]

    def _installation(self, areas: Sequence[Area], image: ImageSettings | None, notes: list[Note]) -> Installation:
        inventory = Inventory(areas, self._explorer.is_ignored)
        if inventory.libraries and inventory.objects:
            first = inventory.objects[0].location
            count = counted(len({each.location for each in inventory.objects}), "file")
            reason = f"left out the device code of {count} that only a linker reads, such as {first}."
            notes.append(Note("left-out", str(first), reason, "Name one to have it judged."))
        environment = image.volume.environment if image else self._environment
        torches = _torch_among_wheels(areas, inventory) | inventory.torches
        libraries, choices = variants.choose(inventory.libraries or inventory.objects, torches, environment)
        notes += choices
        return Installation(Company(libraries), image)


def _torch_among_wheels(areas: Sequence[Area], inventory: Inventory) -> dict[Location, Release]:
    """If one of some wheels is PyTorch's, the others will be installed beside it."""
    archives = (area.volume for area in areas if area.volume.package)
    releases = {release for each in archives if (release := variants.torch_beside(each.files, "/torch"))}
    if len(releases) != 1:
        return {}
    families = (each.variant_of for each in inventory.libraries if each.variant_of and each.location.members)
    return dict.fromkeys(families, releases.pop())
