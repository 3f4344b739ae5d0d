"""The numbers that describe an entry and a candidate concept. `columns` names them; `describe` fills them."""
