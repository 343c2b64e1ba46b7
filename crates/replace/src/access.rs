//! Who may read and write a file.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// A rename needs only the right to the folder, and would take a file from an owner who never shared it.
pub(crate) fn check_writable(path: &Path) -> io::Result<()> {
    if fs::metadata(path)?.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    #[cfg(unix)]
    rustix::fs::accessat(rustix::fs::CWD, path, rustix::fs::Access::WRITE_OK, rustix::fs::AtFlags::EACCESS)?;
    Ok(())
}

/// Gives `new` the owner, group, mode and access control list of the file at `old`, if there is one.
#[cfg(unix)]
pub(crate) fn copy(old: &Path, new: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    use xattr::FileExt;

    let Ok(facts) = fs::metadata(old) else { return Ok(()) };
    // The folder may have handed down a list that the old file did not have. Many file systems have no attributes.
    let _ = new.remove_xattr("system.posix_acl_access");
    for name in xattr::list(old).into_iter().flatten() {
        if let Ok(Some(value)) = xattr::get(old, &name) {
            let _ = new.set_xattr(&name, &value);
        }
    }
    // Only root can give a file away, but any member can give it a group.
    let _ = fchown(new, Some(facts.uid()), Some(facts.gid())).or_else(|_| fchown(new, None, Some(facts.gid())));
    let (now, mut mode) = (new.metadata()?, facts.mode() & 0o777);
    if now.gid() != facts.gid() {
        // The members of another group get no more than they had.
        mode &= 0o707 | (mode & 0o007) << 3;
    }
    // A file system whose modes are fixed refuses even a change to the same one.
    if now.mode() & 0o777 == mode { Ok(()) } else { new.set_permissions(fs::Permissions::from_mode(mode)) }
}

#[cfg(not(unix))]
pub(crate) fn copy(old: &Path, new: &File) -> io::Result<()> {
    fs::metadata(old).map_or(Ok(()), |facts| new.set_permissions(facts.permissions()))
}
