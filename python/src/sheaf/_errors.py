"""Sheaf's exceptions. A call that raises one for its arguments has written nothing."""


class Error(Exception):
    """The base of them all."""


class InvalidArgumentError(Error, ValueError):
    """A wrong shape, device, layout, name or value, or an output that is read-only."""


class UnsupportedError(Error, TypeError):
    """A wrong dtype, an operator that does not fit the dtype, or something that is no array."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device refused memory."""


class DeviceError(Error, RuntimeError):
    """Sheaf was built without that GPU's back end, or the device is missing or has failed."""


class UnrecoverableError(Error):
    """Too many shards are lost or damaged."""


class PeerError(Error, RuntimeError):
    """Another rank has died, failed or timed out, or an earlier collective on the group failed."""
