import json
from functools import cache

from jsonschema import Draft202012Validator

from clinorm_schemas.generate import FOLDER


@cache
def validator(event):
    """For the published file, as an integrator would use it."""
    schema = json.loads((FOLDER / f"{event}.schema.json").read_bytes())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)
