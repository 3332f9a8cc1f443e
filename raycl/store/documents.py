"""Typed JSON files that carry a format version and a checksum."""

import json
from typing import ClassVar, Self

from pydantic import BaseModel

from raycl.errors import Damaged, InputError
from raycl.store.folder import Folder
from raycl.store.keys import key_of


def later_format(found: int, known: int, where: object) -> InputError:
    """The error for a later release's file, which must not be mistaken for damage and overwritten."""
    return InputError(f"{where} has format {found}, but this raycl reads up to {known}. Upgrade raycl.")


class Document(BaseModel):
    format: ClassVar[int] = 1

    def save(self, folder: Folder, name: str, *, replace: bool = True) -> bool:
        body = {"format": self.format, **self.model_dump(mode="json")}
        text = json.dumps({**body, "checksum": key_of(body)}, ensure_ascii=False)
        return folder.write(name, text.encode(), replace=replace)

    @classmethod
    def load(cls, folder: Folder, name: str) -> Self | None:
        """The stored document, or None if there is no such file. Raises Damaged if it cannot be trusted."""
        try:
            body = json.loads(folder.read(name))
            checksum, found = body.pop("checksum", None), body["format"]
            # One flipped bit can turn the format into a later one. The checksum then fits the original number.
            if found > cls.format and checksum not in [key_of(body | {"format": found ^ bit}) for bit in (1, 2, 4, 8)]:
                raise later_format(found, cls.format, folder / name)
            intact = checksum == key_of(body)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError, AttributeError):
            intact = False
        if not intact:
            raise Damaged(f"{folder / name} is damaged")
        return cls.model_validate(body)
