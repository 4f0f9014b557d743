//! Builds the seccomp filter, which refuses the system calls that would let a command escape its namespaces.

use std::collections::BTreeMap;
use std::io;
use std::sync::LazyLock;

use seccompiler::SeccompCmpArgLen::Dword;
use seccompiler::SeccompCmpOp::{MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCondition, SeccompFilter, SeccompRule,
};

const REFUSED_CALLS: [i64; 9] = [
    // io_uring can open sockets without a system call that could be filtered.
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    // The daemon's session keyring is inherited.
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_keyctl,
    // These could take over the sandbox's first process, whose death ends all the others.
    libc::SYS_ptrace,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
];
/// A network namespace confines these socket families.
const ALLOWED_FAMILIES: [i32; 3] = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
/// A socket from a pair of these types can still send to any socket file. One from a pair of streams can't.
const DATAGRAM_TYPES: [i32; 2] = [libc::SOCK_DGRAM, libc::SOCK_RAW];
const TYPE_BITS: u64 = 0xf;
/// On x86-64, each call has a second number for the x32 ABI. Calls of any other ABI kill the process.
pub const X32: i64 = 0x4000_0000;
/// These are x32's own numbers for `ptrace` and `process_vm_writev`.
const X32_ONLY: [i64; 2] = [X32 | 521, X32 | 540];

/// Returns the filter in the form that bubblewrap's `--seccomp` reads.
pub fn program() -> io::Result<Vec<u8>> {
    static COMPILED: LazyLock<Result<BpfProgram, BackendError>> = LazyLock::new(compile);
    COMPILED.as_ref().map(encode).map_err(io::Error::other)
}

pub fn encode(program: &BpfProgram) -> Vec<u8> {
    let mut bytes = Vec::new();
    for instruction in program {
        bytes.extend(instruction.code.to_ne_bytes());
        bytes.extend([instruction.jt, instruction.jf]);
        bytes.extend(instruction.k.to_ne_bytes());
    }
    bytes
}

fn compile() -> Result<BpfProgram, BackendError> {
    let is_not = |family| SeccompCondition::new(0, Dword, Ne, family as u64);
    let other_family = SeccompRule::new(
        ALLOWED_FAMILIES
            .into_iter()
            .map(is_not)
            .collect::<Result<_, _>>()?,
    )?;
    let of_type = |kind| {
        SeccompRule::new(vec![SeccompCondition::new(
            1,
            Dword,
            MaskedEq(TYPE_BITS),
            kind as u64,
        )?])
    };
    let datagram_pairs = DATAGRAM_TYPES
        .into_iter()
        .map(of_type)
        .collect::<Result<_, _>>()?;

    let sockets = [
        (libc::SYS_socket, vec![other_family]),
        (libc::SYS_socketpair, datagram_pairs),
    ];
    let refused = REFUSED_CALLS
        .into_iter()
        .chain(X32_ONLY)
        .map(|call| (call, Vec::new()))
        .chain(sockets);
    let refused = refused
        .flat_map(|(call, rules)| [(call | X32, rules.clone()), (call, rules)])
        .collect();
    refusing(refused)
}

/// Compiles a filter that refuses these calls with `EPERM`, and allows every other.
pub(in crate::exec) fn refusing(
    refused: BTreeMap<i64, Vec<SeccompRule>>,
) -> Result<BpfProgram, BackendError> {
    let refusal = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    SeccompFilter::new(
        refused,
        SeccompAction::Allow,
        refusal,
        std::env::consts::ARCH.try_into()?,
    )?
    .try_into()
}
