"""Keeps WebGPU on Linux from settling for a driver that computes on the CPU.

The provider starts wherever it sees a display adapter, a virtual machine's included. It then takes the best
Vulkan device that it can use, which may be Mesa's lavapipe, and does not say which.
"""

import ctypes
import os
import struct
from functools import cache

from .errors import SetupError

ALLOW_SOFTWARE = "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"  # the provider's own switch
HIDDEN_DRIVERS, SOFTWARE_DRIVERS = "VK_LOADER_DRIVERS_DISABLE", "lvp_*,*swiftshader*"

INSTANCE_CREATE_INFO = struct.pack("I60x", 1)  # its type, then no layers and no extensions
PROPERTIES = struct.Struct("16xI2028x")  # the type of a device, and room for its other properties
CPU_TYPE = 4
MOST_DEVICES = 64


@cache
def require_gpu() -> None:
    software_is_wanted = os.environ.get(ALLOW_SOFTWARE) == "1"
    if not software_is_wanted:
        # For a GPU that the provider turns down as too old. Loaders before 1.3.234 ignore this.
        os.environ[HIDDEN_DRIVERS] = f"{SOFTWARE_DRIVERS},{os.environ.get(HIDDEN_DRIVERS, '')}".rstrip(",")
    if not any(software_is_wanted or kind != CPU_TYPE for kind in _device_types()):
        advice = "" if software_is_wanted else f" ({ALLOW_SOFTWARE}=1 allows a software driver)"
        raise SetupError(f"WebGPU finds no GPU with a Vulkan driver: add one, or use --device cpu{advice}")


def _device_types() -> list[int]:
    try:
        vulkan = ctypes.CDLL("libvulkan.so.1")
    except OSError:
        raise SetupError("WebGPU needs the Vulkan loader: on Debian, install libvulkan1") from None
    instance = ctypes.c_void_p()
    if vulkan.vkCreateInstance(INSTANCE_CREATE_INFO, None, ctypes.byref(instance)) != 0:
        return []
    count, devices = ctypes.c_uint32(MOST_DEVICES), (ctypes.c_void_p * MOST_DEVICES)()
    failed = vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), devices) < 0
    types: list[int] = []
    properties = ctypes.create_string_buffer(PROPERTIES.size)
    for device in [] if failed else devices[: count.value]:
        vulkan.vkGetPhysicalDeviceProperties(ctypes.c_void_p(device), properties)
        types += PROPERTIES.unpack(properties.raw)
    vulkan.vkDestroyInstance(instance, None)
    return types
