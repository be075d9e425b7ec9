//! Lists the files of `device/`, for `built_in.rs` to embed.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=device");
    let mut names = Vec::new();
    list_files(Path::new("device"), "", &mut names)?;
    names.sort();
    let format_entry = |name: &String| {
        format!(
            "({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/device/{name}\"))),\n"
        )
    };
    let entries: String = names.iter().map(format_entry).collect();
    let output_directory = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&output_directory).join("device_files.rs"), format!("&[\n{entries}]"))
}

fn list_files(directory: &Path, prefix: &str, names: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() {
            list_files(&entry.path(), &format!("{name}/"), names)?;
        } else if name.ends_with(".h") || name.ends_with(".cl") {
            names.push(name);
        }
    }
    Ok(())
}
