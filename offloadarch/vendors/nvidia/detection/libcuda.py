"""A script that loads NVIDIA's driver library and prints what it says, as one line of JSON.

The answer is {"version": 12020, "gpus": [...]}, or {"error": "..."} if the driver fails, or null if there is no driver.
The script runs by itself, so it imports nothing from offloadarch.
"""

import ctypes
import json
import sys

# These numbers are from cuda.h.
_ERROR_NO_DEVICE = 100
_MULTIPROCESSOR_COUNT = 16
_COMPUTE_CAPABILITY_MAJOR = 75
_COMPUTE_CAPABILITY_MINOR = 76


class DriverError(Exception):
    pass


class Driver:
    """The few calls of the CUDA driver API that describe GPUs."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library

    def version(self) -> int:
        """Return the driver's CUDA version, such as 12020, or 0 if it does not say."""
        try:
            return self._number("cuDriverGetVersion")
        except DriverError:
            return 0

    def gpus(self) -> list[dict[str, object]]:
        status = self._library.cuInit(0)
        if status == _ERROR_NO_DEVICE:
            return []
        if status:
            raise DriverError(f"cuInit returned {status}")
        count = self._number("cuDeviceGetCount")
        return [self._describe(self._number("cuDeviceGet", index)) for index in range(count)]

    def _describe(self, device: int) -> dict[str, object]:
        major = self._number("cuDeviceGetAttribute", _COMPUTE_CAPABILITY_MAJOR, device)
        minor = self._number("cuDeviceGetAttribute", _COMPUTE_CAPABILITY_MINOR, device)
        address = self._text("cuDeviceGetPCIBusId", device)
        return {
            "processor": f"sm_{major}{minor}",
            "product": self._text("cuDeviceGetName", device),
            "compute_units": self._number("cuDeviceGetAttribute", _MULTIPROCESSOR_COUNT, device),
            "pci_address": address.lower() if address else None,
            "uuid": self._uuid(device),
        }

    def _call(self, name: str, *arguments: object) -> None:
        if not hasattr(self._library, name):
            raise DriverError(f"it has no {name}")
        status = getattr(self._library, name)(*arguments)
        if status:
            raise DriverError(f"{name} returned {status}")

    def _number(self, name: str, *arguments: int) -> int:
        result = ctypes.c_int()
        self._call(name, ctypes.byref(result), *arguments)
        return result.value

    def _text(self, name: str, device: int) -> str | None:
        result = ctypes.create_string_buffer(256)
        try:
            self._call(name, result, len(result), device)
        except DriverError:
            return None
        return result.value.decode(errors="replace")

    def _uuid(self, device: int) -> str | None:
        """Return a GPU's UUID, as nvidia-smi and CUDA_VISIBLE_DEVICES spell it."""
        # The newer call gives a MIG instance its own UUID, and the older one gives that of the whole GPU.
        name = "cuDeviceGetUuid_v2" if hasattr(self._library, "cuDeviceGetUuid_v2") else "cuDeviceGetUuid"
        result = ctypes.create_string_buffer(16)
        try:
            self._call(name, result, device)
        except DriverError:
            return None
        digits = result.raw.hex()
        return f"GPU-{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def answer() -> dict[str, object] | None:
    try:
        driver = Driver(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    except OSError:
        return None
    try:
        return {"version": driver.version(), "gpus": driver.gpus()}
    except (DriverError, AttributeError) as error:
        return {"error": str(error)}


if __name__ == "__main__":
    # The line break ends any unfinished line that the driver has printed.
    print("\n" + json.dumps(answer()))
