//! The figures of `docs/performance.md`. `cargo bench -p airlock-tests -- WORD` runs those whose name holds the word.

mod timing;
mod tty_exec;

const BENCHMARKS: [(&str, fn()); 1] = [("tty_exec", tty_exec::run)];

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_chosen = |name: &str| words.is_empty() || words.iter().any(|word| name.contains(word));
    let chosen: Vec<_> = BENCHMARKS.iter().filter(|(name, _)| is_chosen(name)).collect();
    assert!(!chosen.is_empty(), "no benchmark has such a name; choose from {:?}", BENCHMARKS.map(|(name, _)| name));
    for (name, run) in chosen {
        println!("\n{name}");
        run();
    }
}
