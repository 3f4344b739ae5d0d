import json

import pytest

from clinorm.settings import Settings
from clinorm_schemas.decisions import Decision
from clinorm_schemas.generate import FOLDER, TOPICS, files
from tests import sample
from tests.schemas.validation import validator


def test_published_files_match_the_types():
    stale = [path.name for path, text in files().items() if path.read_text("utf-8") != text]
    assert not stale, "run `python -m clinorm_schemas.generate`"


def test_asyncapi_names_the_default_topics():
    defaults = {field.default for name, field in Settings.model_fields.items() if name.endswith("_topic")}
    assert set(TOPICS) == defaults - {None}


@pytest.mark.parametrize("path", sorted(FOLDER.glob("examples/*.json")), ids=lambda path: path.stem)
def test_example_is_valid(path):
    event = path.stem.partition("-")[0]
    validator(event).validate(json.loads(path.read_bytes()))
    if event == "decision":
        Decision.model_validate_json(path.read_bytes())


def test_library_output_is_valid_and_has_no_undeclared_field(normalizer):
    texts = [*sample.ENTRIES.read_text("utf-8").splitlines(), "", "x" * 1001]
    schema = validator("result").schema
    for result in normalizer.normalize(texts):
        validator("result").validate(result)
        assert set(result) <= set(schema["properties"])
        assert all(set(f) <= set(schema["$defs"]["Finding"]["properties"]) for f in result["findings"])


@pytest.mark.parametrize(
    "entry",
    [{"text": "asma"}, {"id": "1"}, {"id": "1", "text": " "}, {"id": "1", "text": "a", "revision": "2"}],
)
def test_entry_schema_refuses_what_the_worker_rejects(entry):
    assert not validator("entry").is_valid(entry)
