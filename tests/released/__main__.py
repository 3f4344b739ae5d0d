import json
import lzma

from clinorm import Normalizer
from clinorm.model.file import ModelFile
from clinorm_trainer.upgrade.rebuild import rebuilt
from tests.released import ANSWERS, FOLDER, answers, model

data = rebuilt(ModelFile.read(model(1))).to_bytes()
(FOLDER / "format-2.xz").write_bytes(lzma.compress(data))
lines = (
    json.dumps({text: found}, ensure_ascii=False)[1:-1]
    for text, found in answers(Normalizer.load(data)).items()
)
ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
