"""What takes calls of Windows' own. Import it only there."""

from contextlib import suppress
from pathlib import Path

import pywintypes
import win32api
import win32security as security

# A memory stick has no permissions, and a share may let only its administrator change them.
_WHERE_POSSIBLE = suppress(pywintypes.error)


def keep_private(path: Path) -> None:
    """Let only this user open a file, or an empty folder and what it will hold. `chmod` does nothing of the kind."""
    token = security.OpenProcessToken(win32api.GetCurrentProcess(), security.TOKEN_QUERY)
    user = security.ConvertSidToStringSid(security.GetTokenInformation(token, security.TokenUser)[0])
    # In SDDL: inherit nothing (P), allow (A) full access (FA), and hand that down to files (OI) and folders (CI).
    text = f"D:P(A;{'OICI' * path.is_dir()};FA;;;{user})"
    descriptor = security.ConvertStringSecurityDescriptorToSecurityDescriptor(text, security.SDDL_REVISION_1)
    with _WHERE_POSSIBLE:
        security.SetFileSecurity(str(path), security.DACL_SECURITY_INFORMATION, descriptor)


def inherit_access(path: Path) -> None:
    """Give what was moved the permissions of its new folder, as it would keep those of its old one."""
    parts = security.DACL_SECURITY_INFORMATION | security.UNPROTECTED_DACL_SECURITY_INFORMATION
    with _WHERE_POSSIBLE:
        security.SetNamedSecurityInfo(str(path), security.SE_FILE_OBJECT, parts, None, None, security.ACL(), None)


def terminate(status: int) -> None:
    """`os._exit` stops the other threads and then unloads each DLL, which may wait for one of them for ever."""
    win32api.TerminateProcess(win32api.GetCurrentProcess(), status)
