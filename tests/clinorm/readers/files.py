"""Small terminology files, written as their publishers lay them out."""

import json

import openpyxl
import xlwt

CORE = "900000000000207008"
SYNONYM, FSN = "900000000000013009", "900000000000003001"
US, GB, SPANISH = "900000000000509007", "900000000000508004", "450828004"
PREFERRED, ACCEPTABLE = "900000000000548007", "900000000000549004"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def rf2_file(path, columns, rows):
    """Rows are id, date, active, then the named columns."""
    lines = [["id", "effectiveTime", "active", "moduleId", *columns.split()]]
    lines += [[key, date, active, CORE, *rest] for key, date, active, *rest in rows]
    return write(path, "".join("\t".join(map(str, line)) + "\r\n" for line in lines))


def _latest(rows):
    return list({row[0]: row for row in sorted(rows, key=lambda row: row[1])}.values())


def international(folder, kind="Snapshot"):
    """100 is a root over 101 and 102; 103 is retired; 200 is outside it."""
    keep = _latest if kind == "Snapshot" else list
    concepts = [(code, 20020131, 1, 0) for code in (100, 101, 102, 200)]
    concepts += [(103, 20240101, 0, 0), (103, 20020131, 1, 0)]
    descriptions = [
        (1, 20020131, 1, 100, "en", FSN, "Clinical finding (finding)"),
        (2, 20020131, 1, 101, "en", FSN, "Anemia (disorder)"),
        (3, 20020131, 1, 101, "en", SYNONYM, "Anaemia"),
        (4, 20020131, 1, 101, "en", SYNONYM, "Anemia"),
        (5, 20100131, 0, 101, "en", SYNONYM, "Thin blood"),
        (5, 20020131, 1, 101, "en", SYNONYM, "Thin blood"),
        (6, 20020131, 1, 102, "en", SYNONYM, '"Pins and needles'),
        (7, 20020131, 1, 102, "en", SYNONYM, "Paresthesia"),
        (8, 20020131, 1, 103, "en", SYNONYM, "Dropsy"),
        (9, 20020131, 1, 200, "en", SYNONYM, "Aspirin"),
    ]
    members = [
        ("a", 20020131, 1, GB, 3, PREFERRED),
        ("b", 20020131, 1, US, 4, PREFERRED),
        ("c", 20020131, 1, US, 6, PREFERRED),
        ("c", 20100131, 1, US, 6, ACCEPTABLE),
        ("d", 20100131, 1, US, 7, PREFERRED),
    ]
    links = [
        (1, 20020131, 1, 101, 100, 116680003),
        (2, 20020131, 1, 102, 101, 116680003),
        (3, 20020131, 1, 200, 100, 116680003),
        (3, 20100131, 0, 200, 100, 116680003),
        (4, 20020131, 1, 200, 101, 363698007),
    ]
    terms = folder / kind / "Terminology"
    rf2_file(terms / f"sct2_Concept_{kind}_INT_20240101.txt", "definitionStatusId", keep(concepts))
    rf2_file(
        terms / f"sct2_Relationship_{kind}_INT_20240101.txt", "sourceId destinationId typeId", keep(links)
    )
    _descriptions(folder, kind, "", "en", keep(descriptions), keep(members))
    return folder


def spanish_edition(folder):
    descriptions = [
        (21, 20240331, 1, 101, "es", SYNONYM, "anemia"),
        (22, 20240331, 1, 102, "es", SYNONYM, "hormigueo"),
        (23, 20240331, 1, 102, "es", SYNONYM, "parestesia"),
    ]
    members = [("e", 20240331, 1, SPANISH, 23, PREFERRED)]
    _descriptions(folder, "Snapshot", "SpanishExtension", "es", descriptions, members)
    return folder


def _descriptions(folder, kind, edition, language, descriptions, members):
    ending = f"{edition}{kind}-{language}_INT_20240101.txt"
    path = folder / kind / "Terminology" / f"sct2_Description_{ending}"
    rf2_file(path, "conceptId languageCode typeId term", descriptions)
    path = folder / kind / "Refset" / "Language" / f"der2_cRefset_Language{ending}"
    rf2_file(path, "refsetId referencedComponentId acceptabilityId", members)


def athena(folder):
    tables = {
        "CONCEPT": """\
            concept_id|concept_name|domain_id|vocabulary_id|concept_class_id|concept_code|invalid_reason
            1|"Pins and needles|Condition|SNOMED|Disorder|62507009|
            2|Asthma|Condition|SNOMED|Disorder|195967001|
            3|Dropsy|Condition|SNOMED|Disorder|20741006|U
            4|Allergic asthma|Condition|SNOMED|Disorder|389145006|
            5|Asthma|Condition|ICD10CM|3-char nonbill code|J45|
            6|Cough variant asthma|Condition|ICD10CM|6-char billing code|J45.991|
            7|aspirin|Drug|RxNorm|Ingredient|1191|""",
        "CONCEPT_SYNONYM": """concept_id|concept_synonym_name|language_concept_id
            2|Bronchial asthma|4180186
            2|asma|4182511""",
        "CONCEPT_RELATIONSHIP": """concept_id_1|concept_id_2|relationship_id|invalid_reason
            4|2|Is a|
            2|4|Subsumes|
            1|2|Is a|D""",
        "VOCABULARY": "vocabulary_id|vocabulary_version\nSNOMED|2024-02-01",
    }
    for name, text in tables.items():
        write(
            folder / f"{name}.csv",
            "".join(f"{line.strip()}\n" for line in text.split("\n")).replace("|", "\t"),
        )
    return folder


MRCONSO = """\
C0004096|ENG|S|L1|PF|S1|Y|A1||||MSH|ET|D001249|"Wheezy" asthma|0|N||
C0004096|ENG|P|L2|PF|S2|Y|A2||||MSH|MH|D001249|Asthma|0|N||
C0004096|ENG|S|L3|PF|S3|Y|A3||||SNOMEDCT_US|OP|21341004|Asthma NOS|9|O||
C0004096|SPA|P|L4|PF|S4|Y|A4||||MSHSPA|MH|D001249|Asma|3|N||
C0006261|ENG|P|L5|PF|S5|Y|A5||||MSH|MH|D001982|Bronchial Diseases|0|N||
C0013604|ENG|P|L6|PF|S6|Y|A6||||SNOMEDCT_US|OAP|20741006|Dropsy|9|O||
"""
MRREL = "C0004096|A2|SDUI|PAR|C0006261|A5|SDUI||R1||MSH|MSH|||N||\n"

OBO = r"""format-version: 1.2
data-version: 2024-01-01

[Term]
id: EX:1
name: lung disease

[Term]
id: EX:2
name: asthma
def: a definition that lacks its quotes
synonym: "bronchial \"asthma\"" EXACT []
synonym: "wheezing" RELATED []
synonym: "airway disease" BROAD []
synonym: "allergic asthma" NARROW []
is_a: EX:1 ! lung disease

[Term]
id: EX:3
name: obsolete dropsy
is_obsolete: true

[Typedef]
id: part_of
name: part of
"""

CODESYSTEM = json.dumps(
    {
        "resourceType": "CodeSystem",
        "url": "https://example.org/problems",
        "version": "3",
        "language": "en",
        "property": [{"code": "group", "uri": "http://hl7.org/fhir/concept-properties#notSelectable"}],
        "concept": [
            {
                "code": "lung",
                "display": "Lung diseases",
                "property": [{"code": "group", "valueBoolean": True}],
                "concept": [
                    {
                        "code": "asthma",
                        "display": "Asthma",
                        "designation": [
                            {"language": "es-AR", "value": "asma"},
                            {"value": "Bronchial asthma"},
                            {"use": {"code": "definition"}, "value": "Narrowing of the airways"},
                        ],
                    }
                ],
            },
            {"code": "dropsy", "display": "Dropsy", "property": [{"code": "status", "valueCode": "retired"}]},
        ],
    }
)

TABULAR = """<?xml version="1.0" encoding="utf-8"?>
<ICD10CM.tabular><version>2026</version>
<chapter><name>9</name><desc>Circulation (I00-I99)</desc>
<section id="I30-I5A"><desc>Other heart disease (I30-I5A)</desc>
 <diag><name>I50</name><desc>Heart failure</desc>
  <excludes1><note>neonatal cardiac failure (P29.0)</note></excludes1>
  <diag><name>I50.9</name><desc>Heart failure, unspecified</desc>
   <inclusionTerm><note>Congestive heart failure NOS</note><note>Any condition in I50.-</note></inclusionTerm>
  </diag></diag></section></chapter>
<chapter><name>19</name><desc>Injury (S00-T88)</desc>
<section id="T07"><desc>Multiple injuries (T07)</desc>
 <diag><name>T07</name><desc>Multiple injuries</desc>
  <sevenChrDef><extension char="A">initial encounter</extension>
   <extension char="S">sequela</extension></sevenChrDef>
 </diag></section></chapter>
</ICD10CM.tabular>
"""


def _rubric(kind, text, language="en"):
    return f'<Rubric kind="{kind}"><Label xml:lang="{language}">{text}</Label></Rubric>'


CLAML = f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE ClaML SYSTEM "ClaML.dtd">
<ClaML version="2.0.0"><Identifier authority="WHO" uid="x"/><Title name="ICD-10-EN" version="2019"/>
<ModifierClass modifier="M4" code=".0">{_rubric("preferred", "With coma")}
 {_rubric("inclusion", "Hypoglycaemic coma")}</ModifierClass>
<ModifierClass modifier="M4" code=".1">{_rubric("preferred", "With ketoacidosis")}</ModifierClass>
<ModifierClass modifier="M5" code="0">{_rubric("preferred", "Controlled")}</ModifierClass>
<Class code="E10-E14" kind="block"><ModifiedBy code="M4"/>{_rubric("preferred", "Diabetes")}</Class>
<Class code="E11" kind="category"><SuperClass code="E10-E14"/><ModifiedBy code="M5"/>
 {_rubric("preferred", "Type 2 diabetes")}</Class>
<Class code="E12" kind="category"><SuperClass code="E10-E14"/>
 <ModifiedBy code="M4" all="false"><ValidModifierClass code=".1"/></ModifiedBy>
 {_rubric("preferred", "Malnutrition diabetes")}</Class>
<Class code="E13" kind="category"><SuperClass code="E10-E14"/><ExcludeModifier code="M4"/>
 {_rubric("preferred", 'Steroid diabetes<Reference class="in brackets">T38.0</Reference>')}
 {_rubric("inclusion", '<Fragment type="list">Diabetes:</Fragment><Fragment>iatrogenic</Fragment>')}
 {_rubric("inclusion", "Any condition in E16 from drugs")}{_rubric("exclusion", "glycosuria")}</Class>
<Class code="C25" kind="category">{_rubric("preferred", "Cancer of pancreas")}</Class>
<Class code="C25.0" kind="category"><SuperClass code="C25"/>{_rubric("preferred", "Head of pancreas")}
 {_rubric("preferredLong", "Cancer: Head of pancreas")}{_rubric("inclusion", "Uncinate process")}</Class>
</ClaML>
"""

ORDER = "".join(
    f"{number:05} {code:7} {valid} {title[:20]:60} {title}\r\n"
    for number, (code, valid, title) in enumerate(
        [
            ("I50", 0, "Heart failure"),
            ("I5020", 1, "Systolic (congestive) failure of the heart"),
            ("I509", 1, "Heart failure, unspecified"),
            ("M8440XA", 1, "Pathological fracture, initial encounter"),
        ],
        1,
    )
)

INDEX = """<ICD10CM.index><version>2026</version><letter><title>F</title>
<mainTerm><title>Failure, failed</title>
 <term level="1"><title>cardiac<nemod>(senile)</nemod></title><code>I50.9</code>
  <term level="2"><title>systolic</title><code>I50.20</code></term>
  <term level="2"><title>with</title>
   <term level="3"><title>weak beat NEC</title><code>I50.20</code></term>
   <term level="3"><title>goiter</title><code>I50.9</code><manif>E04.9</manif></term></term>
  <term level="2"><title>specified NEC</title><code>I50.9</code></term>
  <term level="2"><title>chronic</title><code>I50.-</code></term>
  <term level="2"><title>newborn</title><code>P29.0</code></term></term></mainTerm>
<mainTerm><title>Fracture, spontaneous</title><code>M84.40XA</code></mainTerm>
<mainTerm><title>Weak heart</title><see>Failure, cardiac</see></mainTerm>
</letter></ICD10CM.index>
"""

BULK = "".join(
    json.dumps(resource) + "\n"
    for resource in (
        {
            "resourceType": "Condition",
            "id": "a",
            "subject": {"reference": "Patient/1"},
            "code": {"text": "tos"},
        },
        {"resourceType": "Patient", "id": "1", "text": {"div": "<div>Ana</div>"}},
        {
            "resourceType": "Condition",
            "id": "b",
            "code": {"coding": [{"display": "asma"}]},
            "verificationStatus": {"coding": [{"code": "refuted"}]},
        },
        {"resourceType": "Bundle", "entry": [{"request": {"method": "DELETE", "url": "Condition/c"}}]},
    )
)


def old_workbook(path, rows):
    """A cell is a value, or a value and its format."""
    book = xlwt.Workbook()
    sheet = book.add_sheet("A")
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            value, shown = cell if isinstance(cell, tuple) else (cell, "General")
            sheet.write(number, column, value, xlwt.easyxf(num_format_str=shown))
    book.save(path)
    return path
