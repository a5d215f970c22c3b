//! Distinguishes a node without adapters from a wrong `--sysfs` path. Neither has a `class/infiniband`.

use std::os::fd::AsFd;

use rustix::fs::OFlags;

use crate::error::{Error, Result, error};
use crate::os::fs::{self, CWD, Entry};

pub fn check(mount: &str) -> Result<()> {
    let remedy = "--sysfs takes the sysfs mount, such as /sys";
    let directory = fs::open(CWD, mount.as_bytes(), OFlags::RDONLY | OFlags::DIRECTORY)
        .map_err(|errno| Error::from(errno).at(mount).remedy(remedy))?;
    let mut is_too_deep = mount.trim_end_matches('/').ends_with("class/infiniband");
    fs::list(directory.as_fd(), &mut |Entry { name, .. }| {
        let mut ports: heapless::Vec<u8, 264> = heapless::Vec::new();
        let _ = ports.extend_from_slice(name).and_then(|()| ports.extend_from_slice(b"/ports"));
        is_too_deep |= name == b"infiniband" || fs::status(directory.as_fd(), &ports).is_ok();
        !is_too_deep
    })?;
    if is_too_deep {
        return Err(error!("{}: this is sysfs's class directory; {}", mount, remedy));
    }
    Ok(())
}
