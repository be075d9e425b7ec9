//! hipRTC, which `libamdhip64` includes before HIP 7.

use std::ffi::c_char;

use super::export::Plain;
use crate::abi::{ProgramHandle, RtcError, RtcStatus};
use crate::ffi::{CText, In, Out};
use crate::runtime::compiler::Program;
use crate::runtime::lock_state;

fn with_program<T>(
    handle: ProgramHandle,
    access: impl FnOnce(&mut Program) -> RtcStatus<T>,
) -> RtcStatus<T> {
    access(lock_state().programs.get_mut(&handle).ok_or(RtcError::InvalidProgram)?)
}

fn read_strings(strings: In<CText>, count: i32) -> RtcStatus<Vec<String>> {
    let count = count.try_into().or(Err(RtcError::InvalidInput))?;
    strings.read_array(count)?.iter().map(|text| Ok(text.read_text()?.into())).collect()
}

fn get_code_object(program: &Program) -> RtcStatus<&[u8]> {
    program.code_object.as_deref().ok_or(RtcError::InvalidProgram)
}

export_functions!(
    /// ROCm reports 9.0 in every release.
    fn hiprtcVersion(major: Out<i32>, minor: Out<i32>) -> RtcStatus {
        major.write(9).and(minor.write(0))
    }

    fn hiprtcGetErrorString(code: u32) -> Plain<*const c_char> {
        Plain(RtcError::get_name(code).as_ptr())
    }

    fn hiprtcCreateProgram(
        program: Out<ProgramHandle>,
        source: CText,
        name: CText,
        header_count: i32,
        headers: In<CText>,
        header_names: In<CText>,
    ) -> RtcStatus {
        program.check_non_null().or(Err(RtcError::InvalidProgram))?;
        let (names, texts) =
            (read_strings(header_names, header_count)?, read_strings(headers, header_count)?);
        let entry = Program {
            name: name.read_text().unwrap_or_default().into(),
            source: source.read_text()?.into(),
            headers: names.into_iter().zip(texts).collect(),
            ..Program::default()
        };
        let handle = ProgramHandle::generate();
        lock_state().programs.insert(handle, entry);
        program.write(handle)
    }

    fn hiprtcDestroyProgram(program: In<ProgramHandle>) -> RtcStatus {
        lock_state().programs.remove(&program.read()?).map(drop).ok_or(RtcError::InvalidProgram)
    }

    fn hiprtcAddNameExpression(program: ProgramHandle, expression: CText) -> RtcStatus {
        with_program(program, |program| {
            program.code_object.is_none().ok_or(RtcError::NameExpressionAfterCompilation)?;
            program.name_expressions.push(expression.read_text()?.into());
            Ok(())
        })
    }

    /// Compiles a copy, so that the state is not locked while clang runs.
    fn hiprtcCompileProgram(
        handle: ProgramHandle,
        option_count: i32,
        options: In<CText>,
    ) -> RtcStatus {
        let mut compiled = with_program(handle, |program| Ok(program.clone()))?;
        let status = compiled.compile(&read_strings(options, option_count)?);
        with_program(handle, |program| {
            *program = compiled;
            status
        })
    }

    fn hiprtcGetLoweredName(
        program: ProgramHandle,
        expression: CText,
        name: Out<*const c_char>,
    ) -> RtcStatus {
        with_program(program, |program| {
            get_code_object(program).or(Err(RtcError::LoweredNameBeforeCompilation))?;
            let lowered_name = program.lowered_names.get(&*expression.read_text()?);
            name.write(lowered_name.ok_or(RtcError::InvalidNameExpression)?.as_ptr())
        })
    }

    /// As in ROCm, the log has no terminator.
    fn hiprtcGetProgramLogSize(program: ProgramHandle, size_bytes: Out<usize>) -> RtcStatus {
        with_program(program, |program| size_bytes.write(program.log.len()))
    }

    fn hiprtcGetProgramLog(program: ProgramHandle, log: Out<u8>) -> RtcStatus {
        with_program(program, |program| Ok(log.write_array(program.log.as_bytes())?))
    }

    fn hiprtcGetCodeSize(program: ProgramHandle, size_bytes: Out<usize>) -> RtcStatus {
        with_program(program, |program| size_bytes.write(get_code_object(program)?.len()))
    }

    fn hiprtcGetCode(program: ProgramHandle, code: Out<u8>) -> RtcStatus {
        with_program(program, |program| Ok(code.write_array(get_code_object(program)?)?))
    }
);
