//! hipRTC programs, which the toolchain compiles as it does any HIP source.

use std::collections::HashMap;
use std::ffi::{CString, OsString};
use std::fmt::Write;
use std::path::{Component, Path};

use wavetank_isa::object::CodeObject;
use wavetank_toolchain::{BuildLog, BuildOptions, Language, Source};

use super::device::get_device;
use crate::abi::RtcError;

/// The prefix of a device variable that holds the address of a name expression.
const ADDRESS_PREFIX: &str = "__wavetank_name_expression_";

#[derive(Clone, Default)]
pub struct Program {
    pub name: String,
    pub source: String,
    /// The include name and the text of each header.
    pub headers: Vec<(String, String)>,
    pub name_expressions: Vec<String>,
    pub log: String,
    pub code_object: Option<Vec<u8>>,
    /// By name expression.
    pub lowered_names: HashMap<String, CString>,
}

impl Program {
    /// The log receives the warnings, or the cause of the failure.
    pub fn compile(&mut self, options: &[String]) -> Result<(), RtcError> {
        let mut log = BuildLog::default();
        let result = self.build_code_object(options, &mut log);
        self.log = result.as_ref().map_or_else(ToString::to_string, |_| log.warnings.join("\n"));
        let code_object = result.or(Err(RtcError::Compilation))?;
        self.lowered_names =
            find_lowered_names(&code_object, &self.name_expressions).unwrap_or_default();
        self.code_object = Some(code_object);
        Ok(())
    }

    fn build_code_object(
        &self,
        options: &[String],
        log: &mut BuildLog,
    ) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let directory = tempfile::tempdir()?;
        for (name, text) in &self.headers {
            write_file(&directory.path().join("include"), name, text)?;
        }
        let mut text = self.source.clone();
        for (index, expression) in self.name_expressions.iter().enumerate() {
            write!(
                text,
                "\n__attribute__((device, used)) auto {ADDRESS_PREFIX}{index} = {expression};"
            )?;
        }
        let file_name =
            Path::new(&self.name).file_name().and_then(|name| name.to_str()).unwrap_or("program");
        write_file(&directory.path().join("source"), file_name, &text)?;

        let mut target = None;
        let mut clang_flags: Vec<OsString> =
            vec!["-I".into(), directory.path().join("include").into()];
        for option in options {
            match option.split_once('=') {
                Some(("--gpu-architecture" | "--offload-arch", name)) => {
                    target = Some(name.parse()?)
                }
                _ => clang_flags.push(option.into()),
            }
        }
        let target = target.or_else(|| Some(get_device().ok()?.target.into()));
        let source = Source::new(
            directory.path().join("source").join(file_name),
            Language::Hip,
            text.into(),
        );
        Ok(source.build(&BuildOptions { target, clang: None, clang_flags }, log)?.code_object)
    }
}

fn write_file(directory: &Path, name: &str, text: &str) -> std::io::Result<()> {
    if !Path::new(name)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    {
        return Err(std::io::Error::other(format!(
            "the header name {name:?} is absolute or contains \"..\""
        )));
    }
    let path = directory.join(name);
    std::fs::create_dir_all(path.parent().unwrap_or(directory))?;
    std::fs::write(path, text)
}

/// Finds the symbol at the address that each expression evaluated to.
fn find_lowered_names(bytes: &[u8], expressions: &[String]) -> Option<HashMap<String, CString>> {
    let object = CodeObject::parse(bytes).ok()?;
    let image = object.load_image(0).ok()?.bytes;
    let find_symbol = |(index, expression): (usize, &String)| {
        let offset = object.find_variable(&format!("{ADDRESS_PREFIX}{index}"))?.start as usize;
        let address = u64::from_le_bytes(*image.get(offset..)?.first_chunk()?);
        let name = match object.kernels().iter().find(|kernel| kernel.entry == address) {
            Some(kernel) => kernel.name.clone(),
            None => Some(mangle_variable(expression))
                .filter(|name| object.find_variable(name).is_some())?,
        };
        Some((expression.clone(), CString::new(name).ok()?))
    };
    Some(expressions.iter().enumerate().filter_map(find_symbol).collect())
}

/// The symbol for an expression such as `&tables::weights`.
fn mangle_variable(expression: &str) -> String {
    let path = expression.trim_start_matches(['&', ':', ' ']);
    if !path.contains("::") {
        return path.into();
    }
    let parts: String = path.split("::").map(|part| format!("{}{part}", part.len())).collect();
    format!("_ZN{parts}E")
}
