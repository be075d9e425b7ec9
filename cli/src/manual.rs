//! `wavetank completions` and `wavetank man`, generated from the clap definition.

use std::{io::Write, path::PathBuf};

use wavetank_tools::{Error, Result, render::text};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  wavetank completions bash > ~/.local/share/bash-completion/completions/wavetank
  wavetank completions fish > ~/.config/fish/completions/wavetank.fish")]
pub struct CompletionsArgs {
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  wavetank man sweep | man -l -
  wavetank man --output ~/.local/share/man/man1")]
pub struct ManArgs {
    /// The command to describe [default: wavetank itself]
    command: Option<String>,
    /// Write every command's page into this directory instead
    #[arg(long, short, value_name = "FOLDER", conflicts_with = "command")]
    output: Option<PathBuf>,
}

pub fn write_completions(
    args: &CompletionsArgs,
    mut root: clap::Command,
    out: &mut dyn Write,
) -> Result {
    // The generator panics when a write fails, as it does on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut root, "wavetank", &mut script);
    Ok(out.write_all(&script)?)
}

pub fn write_manual(args: &ManArgs, root: clap::Command, out: &mut dyn Write) -> Result {
    let mut root = root.disable_help_subcommand(true);
    if let Some(directory) = &args.output {
        return std::fs::create_dir_all(directory)
            .and_then(|()| clap_mangen::generate_to(root, directory))
            .map_err(|cause| {
                Error::usage(format!("cannot write to {}: {cause}", directory.display()))
            });
    }
    root.build();
    let command = match &args.command {
        None => &root,
        Some(name) => root.find_subcommand(name).ok_or_else(|| {
            let names = text::format_list(root.get_subcommands().map(clap::Command::get_name));
            Error::usage(format!("{name:?} is not a command; the commands are {names}"))
        })?,
    };
    Ok(clap_mangen::Man::new(command.clone()).render(out)?)
}
