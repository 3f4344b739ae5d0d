"""The model's thesaurus as a FHIR R4 terminology server: type-ahead, look-up and validation."""

from clinorm_worker.terminology.routes import prepare, terminology_routes

__all__ = ["prepare", "terminology_routes"]
