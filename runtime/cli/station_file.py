"""A station file: a command's options as the keys of a TOML file, and the station's views.

The keys are read off the command itself, and each value is parsed by its own option.
"""

import difflib
import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from ..line.shots import LineError
from .line_options import CAMERA_OPTIONS, Options

_VIEW_NAME = re.compile(r"[^\W_][\w-]{0,23}")
_MODEL_KEYS = ("roi", "region", "mask", "ignore_mask")


class StationFile:
    """What the command line gives takes the place of the keys at the top of the file."""

    def __init__(self, path: Path, context: click.Context) -> None:
        self._path, self._context = path, context
        self._options = {
            _key(option.opts[0]): option
            for option in context.command.params
            if option.name != "station"
        }
        with _within(str(path)):
            top = _read(path)
            tables, products = top.pop("view", []), top.pop("product", {})
            self._written = self._parsed(top, self._options)
            self.views = self._views(tables)
            self._written |= {"products": self._products(products)} if products else {}
            typed = {name: value for name, value in context.params.items() if self._is_typed(name)}
            self.options: Options = context.params | self._written | typed
            self.options["products"] = self._models()

    def _is_typed(self, name: str) -> bool:
        return self._context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE

    def _views(self, tables: object) -> dict[str, Options]:
        if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
            raise LineError("begin each view with a line [[view]], in two pairs of brackets")
        views: dict[str, Options] = {}
        for number, table in enumerate(tables, 1):
            with _within(f"view {number}"):
                name = _view_name(table.pop("name", None), views)
            with _within(f"view {name}"):
                views[name] = self._view(table)
        return views

    def _view(self, table: Mapping[str, Any]) -> Options:
        own = [k for k, option in self._options.items() if option.name in CAMERA_OPTIONS]
        view = self._parsed(table, [*own, "model"])
        if twice := [k for k in table if self._is_typed(self._options[_key(k)].name or "")]:
            raise LineError(f"{twice[0]} is also given on the command line")
        return view

    def _parsed(self, table: Mapping[str, Any], allowed: Collection[str]) -> Options:
        parsed: Options = {}
        for key, value in table.items():
            if _key(key) not in allowed:
                raise LineError(self._wrong_key(key, allowed))
            with _within(key):
                entry = self._parse(self._options[_key(key)], value)
                if entry.keys() & parsed.keys():
                    raise LineError("it is given twice")
            parsed |= entry
        return parsed

    def _wrong_key(self, key: str, allowed: Collection[str]) -> str:
        if _key(key) in self._options:
            return f"{key} applies to the whole station: move it above the first [[view]]"
        if key in _MODEL_KEYS:
            return (
                f"unknown key {key!r}: a model keeps the region and mask that it was trained with"
            )
        close = difflib.get_close_matches(_key(key).lower(), [*allowed, "view", "name"], 1)
        hint = f"; did you mean {close[0]!r}?" if close and close[0] != key else ""
        return f"unknown key {key!r}{hint}"

    def _parse(self, option: click.Parameter, value: Any) -> Options:
        """Just as if it had been typed."""
        assert isinstance(option, click.Option) and option.name
        if option.is_flag:
            if not isinstance(value, bool):
                raise LineError("expected true or false, without quotes")
            return {option.name: value}
        text = _as_typed(value)
        if isinstance(option.type, click.Path) or (option.name == "camera" and _is_path(text)):
            text = str(self._beside(text))
        command = click.Command(None, params=[option])
        return command.make_context(None, [f"{option.opts[0]}={text}"]).params

    def _beside(self, text: str) -> Path:
        return self._path.absolute().parent / os.path.expanduser(text)  # noqa: PTH111

    def _products(self, table: object) -> dict[str, Any]:
        if not isinstance(table, dict):
            example = "[product.NAME], with VIEW" if self.views else "[product], with NAME"
            raise LineError(f'product: expected a table {example} = "FOLDER" on each line')
        products = {}
        for name, models in table.items():
            with _within(f"product {name}"):
                products[name] = self._product(models)
        return products

    def _product(self, models: Any) -> Path | dict[str, Path]:
        if not self.views:
            return self._beside(_as_typed(models))
        if not isinstance(models, dict):
            raise LineError('expected a table [product.NAME], with VIEW = "FOLDER" on each line')
        if unknown := [key for key in models if key not in self.views]:
            raise LineError(f"{unknown[0]!r} is not a view; there are {list(self.views)}")
        if missing := [view for view in self.views if view not in models]:
            raise LineError(f"it names no model for the view {missing[0]}")
        return {view: self._beside(_as_typed(models[view])) for view in self.views}

    def _models(self) -> Any:
        """The products. Views that name their own models make one, named like the file."""
        has_model = "model" in self._written or self._is_typed("model")
        own = {name: view.pop("model") for name, view in self.views.items() if "model" in view}
        if self.views and (has_model or self._is_typed("products")):
            raise LineError("with views, name a model in each [[view]] or in each [product.NAME]")
        if "products" in self._written and (own or has_model):
            raise LineError("the products name the models, so leave out the key model")
        if self.options["products"] or not self.views:
            return self.options["products"]
        if missing := [view for view in self.views if view not in own]:
            raise LineError(f"view {missing[0]}: the key model is missing")
        return {self._path.stem: own}


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise LineError("it is not UTF-8: save it in that encoding") from None
    except tomllib.TOMLDecodeError as error:
        advice = "put text in straight quotes, and a path with backslashes in 'single' ones"
        raise LineError(f"it is not TOML: {error}; {advice}") from None


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except (LineError, click.BadParameter) as error:
        raise LineError(f"{place}: {error}") from None


def _key(option: str) -> str:
    return option.removeprefix("--").replace("-", "_")


def _is_path(camera: str) -> bool:
    return not (camera.isdecimal() or "://" in camera)


def _as_typed(value: object) -> str:
    """A list of numbers, such as a box, is typed with commas."""
    if isinstance(value, list) and value and all(type(each) in (int, float) for each in value):
        return ",".join(map(str, value))
    if type(value) not in (str, int, float) or value == "" or value != value:
        raise LineError("expected one text or number")
    if re.search(r"[\x00-\x1f]", text := str(value)):  # "models\top" holds a tab
        raise LineError("put a path with backslashes in 'single' quotes, or write it with /")
    return text


def _view_name(name: object, taken: Collection[str]) -> str:
    if name is None:
        raise LineError("the key name is missing")
    if not (isinstance(name, str) and _VIEW_NAME.fullmatch(name)):
        raise LineError(f"name: expected up to 24 letters, digits, - and _ in quotes, got {name!r}")
    if name.casefold() in map(str.casefold, taken):  # their files' names would collide
        raise LineError(f"name: an earlier view is named {name!r} too")
    return name
