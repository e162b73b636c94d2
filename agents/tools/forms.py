"""A form describes a tool's arguments to the model as JSON Schema, and parses them leniently."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError, model_validator
from pydantic.json_schema import GenerateJsonSchema

from agents.models.model import Arguments, Block
from agents.tools.tool import ToolError

T = TypeVar("T", bound=BaseModel)
_BOUNDS = {"minimum": "At least", "exclusiveMinimum": "Above", "maximum": "At most"}
_NOT_STRICT = {*_BOUNDS, "minLength", "pattern", "minItems", "maxItems"}


def _joined(value: object) -> object:
    return "\n".join(map(str, value)) if isinstance(value, list) else value


def _listed(value: object) -> object:
    return [value] * bool(value.strip()) if isinstance(value, str) else value


def _spelt(value: object) -> object:
    return str(value) if isinstance(value, int) else value


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_joined)]
"""A string that may be given as a list of lines."""
Texts = Annotated[tuple[str, ...], BeforeValidator(_listed)]
"""A list that may be given as one string."""
Label = Annotated[str, BeforeValidator(_spelt)]
"""A string that may be given as a number."""
AnyCase = BeforeValidator(_lowered)


class Form(BaseModel, frozen=True, extra="ignore"):
    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, value: object) -> object:
        if isinstance(value, dict):
            return {name: field for name, field in value.items() if field is not None}
        return value


class ExactForm(Form, frozen=True):
    """For a tool that acts: with an argument ignored, it would do something else than was meant."""

    @model_validator(mode="before")
    @classmethod
    def _all_are_known(cls, value: object) -> object:
        given = value.items() if isinstance(value, dict) else ()
        for name, field in given:
            if name not in cls.model_fields and field is not None:
                known = ", ".join(cls.model_fields)
                raise ValueError(f"there is no argument `{name}`. The arguments are {known}")
        return value


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(form: type[BaseModel]) -> Block:
    return form.model_json_schema(schema_generator=_Untitled)


def strictly(definition: Block) -> Block:
    """A tool's definition, marked so that the API keeps each call to its schema."""
    return definition | {"input_schema": _closed(definition["input_schema"]), "strict": True}


def _closed(schema: Block) -> Block:
    """A strict schema has no bounds and no open objects. `fill` still checks the bounds."""
    closed = {key: value for key, value in schema.items() if key not in _NOT_STRICT}
    if bounds := [f"{words} {schema[key]}." for key, words in _BOUNDS.items() if key in schema]:
        closed["description"] = " ".join([schema.get("description", ""), *bounds]).strip()
    for key in schema.keys() & {"properties", "$defs"}:
        closed[key] = {name: _closed(part) for name, part in schema[key].items()}
    if "items" in schema:
        closed["items"] = _closed(schema["items"])
    if schema.get("type") == "object":
        closed["additionalProperties"] = False
    return closed


def fill(form: type[T], arguments: Arguments) -> T:
    try:
        return form.model_validate(arguments)
    except ValidationError as invalid:
        faults = (
            f"{'.'.join(map(str, error['loc']))}: {error['msg']}".removeprefix(": Value error, ")
            for error in invalid.errors()[:8]
        )
        raise ToolError(f"Invalid arguments. {'; '.join(faults)}.") from None
