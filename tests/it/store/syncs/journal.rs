//! Loaded into a process by `LD_PRELOAD`, it notes each write, sync, rename and deletion in the file `$JOURNAL`.
//! The test beside it builds it with `rustc`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::Write;
use std::mem::transmute;

unsafe extern "C" {
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

/// The C library's own function of this name.
fn real(name: &CStr) -> *mut c_void {
    const RTLD_NEXT: isize = -1;
    unsafe { dlsym(RTLD_NEXT as *mut c_void, name.as_ptr()) }
}

fn note(what: &str, path: &str) {
    let mut journal = std::fs::File::options().append(true).open(std::env::var("JOURNAL").unwrap()).unwrap();
    journal.write_all(format!("{what} {path}\n").as_bytes()).unwrap();
}

fn path_of(file: c_int) -> String {
    std::fs::read_link(format!("/proc/self/fd/{file}")).unwrap().display().to_string()
}

/// A slow disk, so that whatever does not wait for the sync comes before it in the journal.
fn sync(name: &CStr, file: c_int) -> c_int {
    std::thread::sleep(std::time::Duration::from_millis(50));
    let result = unsafe { transmute::<*mut c_void, extern "C" fn(c_int) -> c_int>(real(name))(file) };
    note("sync", &path_of(file));
    result
}

#[unsafe(no_mangle)]
extern "C" fn fsync(file: c_int) -> c_int {
    sync(c"fsync", file)
}

#[unsafe(no_mangle)]
extern "C" fn fdatasync(file: c_int) -> c_int {
    sync(c"fdatasync", file)
}

#[unsafe(no_mangle)]
extern "C" fn pwrite64(file: c_int, bytes: *const c_void, count: usize, offset: i64) -> isize {
    type Write = extern "C" fn(c_int, *const c_void, usize, i64) -> isize;
    note("write", &path_of(file));
    unsafe { transmute::<*mut c_void, Write>(real(c"pwrite64"))(file, bytes, count, offset) }
}

#[unsafe(no_mangle)]
extern "C" fn rename(from: *const c_char, to: *const c_char) -> c_int {
    type Rename = extern "C" fn(*const c_char, *const c_char) -> c_int;
    note("rename", &unsafe { CStr::from_ptr(to) }.to_string_lossy());
    unsafe { transmute::<*mut c_void, Rename>(real(c"rename"))(from, to) }
}

#[unsafe(no_mangle)]
extern "C" fn unlink(path: *const c_char) -> c_int {
    note("delete", &unsafe { CStr::from_ptr(path) }.to_string_lossy());
    unsafe { transmute::<*mut c_void, extern "C" fn(*const c_char) -> c_int>(real(c"unlink"))(path) }
}
