//! Reads wavetank's TOML files, with errors that give the line.

use std::{fmt::Display, path::Path, str::FromStr};

use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use wavetank_toolchain::decode_text;

use crate::{Error, Result, input::read_file};

const VERSION: u32 = 1;

/// The `format` key, when it names the version that this wavetank reads.
#[derive(Deserialize)]
#[serde(try_from = "u32")]
pub struct FormatVersion;

impl TryFrom<u32> for FormatVersion {
    type Error = String;

    fn try_from(version: u32) -> std::result::Result<Self, String> {
        match version {
            VERSION => Ok(Self),
            _ => Err(format!("this wavetank reads format {VERSION}, not {version}")),
        }
    }
}

/// Returns the parsed file and its text.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<(T, String)> {
    #[derive(Deserialize)]
    struct Versioned {
        format: Option<FormatVersion>,
    }
    let bytes = read_file(path).map_err(|error| Error::cannot_read(path, error))?;
    if bytes.contains(&0) {
        return Err(Error::cannot_read(path, "it is not UTF-8 text; save it as UTF-8"));
    }
    let text = decode_text(&bytes).into_owned();
    let locate_error = |error: toml::de::Error| {
        let message = error.message().trim_end().replace(" field `", " key `");
        match error.span() {
            Some(span) if span != (0..0) => make_error_at(path, &text, span.start, message),
            _ => Error::cannot_read(path, message),
        }
    };
    // The version is checked first, or the keys of a later format would be reported as unknown.
    let versioned: Versioned = toml::from_str(&text).map_err(locate_error)?;
    let contents = toml::from_str(&text).map_err(|error| match versioned.format {
        None if error.message().starts_with("missing") => {
            Error::cannot_read(path, format!("it must start with `format = {VERSION}`"))
        }
        _ => locate_error(error),
    })?;
    Ok((contents, text))
}

pub fn make_error_at(path: &Path, text: &str, offset: usize, message: impl Display) -> Error {
    let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    Error::usage(format!("{}, line {line}: {message}", path.display()))
}

/// A string in the syntax of the option of the same name.
pub struct Parsed<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        // Failing inside the visitor gives the line of the string, not that of its list.
        struct Visitor<T>(std::marker::PhantomData<T>);
        impl<T: FromStr<Err: Display>> serde::de::Visitor<'_> for Visitor<T> {
            type Value = T;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a string")
            }

            fn visit_str<E: serde::de::Error>(self, text: &str) -> std::result::Result<T, E> {
                text.parse().map_err(E::custom)
            }
        }
        deserializer.deserialize_str(Visitor(std::marker::PhantomData)).map(Self)
    }
}
