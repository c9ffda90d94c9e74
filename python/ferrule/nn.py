"""Layers, their wiring, and modules of your own."""

import functools
import weakref
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from ._core import Parameter, Tensor
from ._core._nn import *
from ._core._nn import Layer
from ._core._nn import init as init


def _members(path: str, value: object) -> Iterator[tuple[str, Layer | Parameter]]:
    if isinstance(value, Layer | Parameter):
        yield path, value
    elif isinstance(value, list | tuple | dict | MappingProxyType):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _members(f"{path}.{key}", item)


def _sealed(value: Any) -> Any:
    """A layer that was added to a list later would not be trained, so that must fail."""
    if isinstance(value, list) and any(_members("", value)):
        return tuple(map(_sealed, value))
    if isinstance(value, dict) and any(_members("", value)):
        return MappingProxyType({key: _sealed(item) for key, item in value.items()})
    return value


def _then_sealing(initialize: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(initialize)
    def wrapper(self: "Module", *arguments: Any, **keywords: Any) -> None:
        initialize(self, *arguments, **keywords)
        if type(self).__init__ is wrapper:
            if "_is_sealed" not in vars(self):
                raise TypeError(f"{type(self).__name__}.__init__ must call super().__init__()")
            self._seal()

    return wrapper


class Module(Layer):
    """The base of your own layers and networks.

    Its attributes that are layers or parameters, or lists or dicts of them, are its members, under
    those names. Define `forward`, and `setup` if some members depend on the input's shape.
    """

    def __init__(self) -> None:
        # C++ holds these functions, and the garbage collector cannot see through it.
        this = weakref.proxy(self)
        has_setup = type(self).setup is not Module.setup
        super().__init__(
            type(self).__name__,
            lambda inputs: this._forward_all(inputs),
            (lambda x: this._setup(x)) if has_setup else None,
        )
        vars(self).update(_awaits_setup=has_setup, _is_sealed=False)

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.__init__ = _then_sealing(cls.__init__)  # type: ignore[method-assign]

    def setup(self, x: Tensor) -> None:
        """Is called once, before the first `forward`. Use the shape, dtype and context of x."""

    def _no_forward(self, *inputs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no forward()")

    forward: Callable[..., Any] = _no_forward

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Whatever `forward` gives for these arguments."""
        self._check_containers()
        if self._awaits_setup:
            self._build_once([*arguments, *keywords.values()][0])
        return self.forward(*arguments, **keywords)

    if not TYPE_CHECKING:
        # Its members are plain attributes, so Layer's search for them is not needed.
        __getattr__ = object.__getattribute__

    def __setattr__(self, name: str, value: object) -> None:
        earlier = vars(self).get(name)
        if isinstance(earlier, Parameter) and not isinstance(value, Parameter | None):
            raise TypeError(f"{name} is a Parameter; change it with {name}.assign(...)")
        if vars(self).get("_is_sealed") and any(_members(name, (value, earlier))):
            value = _sealed(value)
            self._register(vars(self) | {name: value})
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        self._register(vars(self))

    def _check_containers(self) -> None:
        """Those that are not sealed had no member. Only the ends are read, as one may be a log."""
        for name, value in vars(self).items():
            if isinstance(value, list | dict) and value and self._is_sealed:
                items = value.values() if isinstance(value, dict) else value
                if any(_members(name, (next(iter(items)), next(reversed(items))))):
                    raise TypeError(
                        f"{name} gained a member after __init__, which would not be trained; "
                        f"assign it again, as in module.{name} = module.{name}"
                    )

    def _register(self, attributes: Mapping[str, object]) -> None:
        found = [member for name, value in attributes.items() for member in _members(name, value)]
        self._set_members(
            [member.named(path) for path, member in found if isinstance(member, Layer)],
            {path: member for path, member in found if isinstance(member, Parameter)},
        )

    def _seal(self) -> None:
        vars(self).update({name: _sealed(value) for name, value in vars(self).items()})
        self._register(vars(self))
        self._is_sealed = True

    def _setup(self, x: Tensor) -> None:
        self._is_sealed = False
        try:
            self.setup(x)
        finally:
            self._seal()
        self._awaits_setup: bool = False

    def _forward_all(self, inputs: list[Tensor]) -> list[Tensor]:
        self._check_containers()
        result = self.forward(*inputs)
        outputs = list(result) if isinstance(result, list | tuple) else [result]
        if not all(isinstance(output, Tensor) for output in outputs):
            raise TypeError(
                f"{type(self).__name__}.forward must give tensors to be built or wired, "
                f"and not {type(result).__name__}"
            )
        return outputs
