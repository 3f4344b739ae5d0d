"""The model's thesaurus as a FHIR R4 terminology server: type-ahead, look-up and validation."""

from clinorm_worker.terminology.routes import terminology_routes

__all__ = ["terminology_routes"]
