"""A form describes a tool's arguments to the model as JSON Schema, and parses them leniently."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError, model_validator
from pydantic.json_schema import GenerateJsonSchema

from agents.models.model import Arguments, Block
from agents.tools.tool import ToolError

T = TypeVar("T", bound=BaseModel)


def _joined(value: object) -> object:
    return "\n".join(map(str, value)) if isinstance(value, list) else value


def _listed(value: object) -> object:
    return [value] * bool(value.strip()) if isinstance(value, str) else value


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_joined)]
"""A string that may be given as a list of lines."""
Texts = Annotated[tuple[str, ...], BeforeValidator(_listed)]
"""A list that may be given as one string."""
AnyCase = BeforeValidator(_lowered)


class Form(BaseModel, frozen=True, extra="ignore"):
    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, value: object) -> object:
        if isinstance(value, dict):
            return {name: field for name, field in value.items() if field is not None}
        return value


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(form: type[BaseModel]) -> Block:
    return form.model_json_schema(schema_generator=_Untitled)


def fill(form: type[T], arguments: Arguments) -> T:
    try:
        return form.model_validate(arguments)
    except ValidationError as invalid:
        faults = (
            f"{'.'.join(map(str, error['loc']))}: {error['msg']}" for error in invalid.errors()[:8]
        )
        raise ToolError(f"Invalid arguments. {'; '.join(faults)}.") from None
