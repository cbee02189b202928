"""What a key may do."""

from enum import StrEnum


class Role(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"
    MANAGER = "manager"
    EDGE = "edge"

    def covers(self, needed: "Role") -> bool:
        return needed in _COVERED[self]


_COVERED = {
    Role.VIEWER: {Role.VIEWER},
    Role.OPERATOR: {Role.VIEWER, Role.OPERATOR},
    Role.MANAGER: {Role.VIEWER, Role.OPERATOR, Role.MANAGER},
    # Only a box's own key speaks for it.
    Role.EDGE: {Role.EDGE},
}
