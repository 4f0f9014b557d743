//! What can happen, and how likely each is.

use airlock_proto::cause::Cause;
use airlock_proto::request::Verdict;
use airlock_proto::reviewer::AttemptCode;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

/// So few that asking twice is common.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    /// Credentialed, for one of a few users. Rules are about the first.
    Add(u8),
    Local {
        confirmed: bool,
    },
}

/// A batch adds the first `count` of these users, who all differ.
#[derive(Clone, Copy, Debug)]
pub struct Batch {
    users: [u8; 3],
    count: usize,
    pub independent: bool,
    pub ttl: u32,
}

impl Batch {
    pub fn tasks(self) -> Vec<Task> {
        self.users.map(Task::Add)[..self.count].to_vec()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Setup {
    /// It is part of every credentialed plan.
    pub longer_timeout: bool,
    pub rule: Option<Rule>,
    pub team: Option<Team>,
}

/// There is one role, which the owner always has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Team {
    pub has_dana: bool,
    /// Whether a rule asks for two approvals of adding a user whose number ends in one of [`GUARDED`].
    pub asks_for_two: bool,
}

pub const GUARDED: &str = "0137";

const WHOLE_TEAM: Setup = Setup {
    longer_timeout: false,
    rule: None,
    team: Some(Team {
        has_dana: true,
        asks_for_two: true,
    }),
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    Allow,
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    Ready,
    Approve,
    Retry { checked: bool, verdict: Verdict },
    Deny,
    Close { by_hand: bool },
}

/// Requests and bindings go by number. In a story these count back from the newest; `Model::aim` makes them absolute.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Create {
        task: Task,
        ttl: u32,
    },
    CreateBatch(Batch),
    Open {
        view: usize,
        request: usize,
    },
    /// Sent by the binding's own view about its own request, unless these say otherwise.
    Decide {
        decision: Decision,
        binding: usize,
        view: Option<usize>,
        request: Option<usize>,
    },
    /// Approves or denies the requests of the `count` newest bindings.
    DecideTogether {
        approves: bool,
        count: usize,
    },
    Finish {
        request: usize,
        code: Option<AttemptCode>,
    },
    /// The first verdict on an executed request comes.
    Verify {
        request: usize,
        verdict: Verdict,
    },
    /// GitHub refuses a running attempt.
    Refuse {
        request: usize,
        cause: Cause,
    },
    Cancel {
        request: usize,
    },
    /// Withdraws the batch of which this request is a step.
    CancelBatch {
        request: usize,
    },
    Pass {
        seconds: u32,
    },
    Bypass {
        seconds: u32,
        uses: u32,
    },
    Disconnect {
        view: usize,
    },
    EndSession,
    /// Removes Dana's account, and adds one of the same name.
    ReplaceDana,
    Reload(Setup),
    Restart,
}

/// The owner has the first two views.
pub const VIEWS: usize = 3;
pub const DANAS_VIEW: usize = 2;

pub fn story() -> impl Strategy<Value = Vec<Step>> {
    let scene = prop_oneof![10 => step().prop_map(|step| vec![step]), 5 => review(), 1 => retries(), 1 => refusal(), 3 => batch(), 1 => reload_between_steps(), 2 => votes(), 2 => votes_on_batch()];
    proptest::collection::vec(scene, 1..40).prop_map(|scenes| scenes.concat())
}

const FAILS: Step = Step::Finish {
    request: 0,
    code: Some(AttemptCode::NonzeroExit),
};

fn on_newest(decision: Decision) -> Step {
    Step::Decide {
        decision,
        binding: 0,
        view: None,
        request: None,
    }
}

/// What a view does, often with something in between. Single steps would seldom get this far.
fn review() -> impl Strategy<Value = Vec<Step>> {
    (open(), proptest::option::of(step()), decide()).prop_map(|(open, between, decide)| {
        [open, on_newest(Decision::Ready)]
            .into_iter()
            .chain(between)
            .chain([decide])
            .collect()
    })
}

fn retries() -> impl Strategy<Value = Vec<Step>> {
    let attempt = |decision| {
        vec![
            Step::Open {
                view: 0,
                request: 0,
            },
            on_newest(Decision::Ready),
            on_newest(decision),
            FAILS,
        ]
    };
    let retry = Decision::Retry {
        checked: true,
        verdict: Verdict::Unknown,
    };
    (0..6_usize)
        .prop_map(move |times| [attempt(Decision::Approve), attempt(retry).repeat(times)].concat())
}

/// An attempt is refused, and then time passes, the agent withdraws the request or a reviewer retries it.
fn refusal() -> impl Strategy<Value = Vec<Step>> {
    let open = Step::Open {
        view: 0,
        request: 0,
    };
    let decide = move |decision| vec![open, on_newest(Decision::Ready), on_newest(decision)];
    let then = select(vec![
        vec![Step::Pass { seconds: 59 }],
        vec![Step::Pass { seconds: 60 }],
        vec![Step::Cancel { request: 0 }],
        decide(Decision::Retry {
            checked: false,
            verdict: Verdict::Confirmed,
        }),
    ]);
    (cause(), then).prop_map(move |(cause, then)| {
        [
            decide(Decision::Approve),
            vec![Step::Refuse { request: 0, cause }],
            then,
        ]
        .concat()
    })
}

/// A batch is asked for, some of the requests that wait are decided together, and things go on from there.
fn batch() -> impl Strategy<Value = Vec<Step>> {
    let marked = prop_oneof![3 => Just(vec![2, 1, 0]), 2 => subsequence(vec![2, 1, 0], 1..=2)];
    let before = proptest::option::weighted(0.4, prop_oneof![reload(), bypass()]);
    let between = proptest::option::weighted(0.2, step());
    let approves = proptest::bool::weighted(0.85);
    let reload = proptest::option::weighted(0.4, reload());
    let after = (reload, proptest::collection::vec(progress(), 0..6))
        .prop_map(|(reload, progress)| [Vec::from_iter(reload), progress.concat()].concat());
    (before, create_batch(), marked, between, approves, after).prop_map(
        |(before, create, marked, between, approves, after)| {
            let mut steps = Vec::from_iter(before);
            steps.push(create);
            for &request in &marked {
                steps.extend([Step::Open { view: 0, request }, on_newest(Decision::Ready)]);
            }
            steps.extend(between);
            steps.push(Step::DecideTogether {
                approves,
                count: marked.len(),
            });
            [steps, after].concat()
        },
    )
}

/// The settings change while the first step runs. The second is the one that rules are about.
fn reload_between_steps() -> impl Strategy<Value = Vec<Step>> {
    (20..200_u8, reload()).prop_map(|(user, reload)| {
        let batch = Batch {
            users: [user, 0, user + 1],
            count: 3,
            independent: false,
            ttl: 86_400,
        };
        let read = |request| [Step::Open { view: 0, request }, on_newest(Decision::Ready)];
        let mut steps = vec![Step::Reload(Setup::default()), Step::CreateBatch(batch)];
        steps.extend([2, 1, 0].into_iter().flat_map(read));
        steps.extend([
            Step::DecideTogether {
                approves: true,
                count: 3,
            },
            reload,
            Step::Finish {
                request: 0,
                code: None,
            },
            Step::Pass { seconds: 5 },
        ]);
        steps
    })
}

/// Reviewers take turns on a request that may need two of them, and again once its attempt has failed.
fn votes() -> impl Strategy<Value = Vec<Step>> {
    let turns = |decision| {
        let turn = (select(&[0, 1, DANAS_VIEW, DANAS_VIEW][..]), upset()).prop_map(
            move |(view, upset)| {
                let open = Step::Open { view, request: 0 };
                [
                    vec![open, on_newest(Decision::Ready), on_newest(decision)],
                    upset,
                ]
                .concat()
            },
        );
        proptest::collection::vec(turn, 1..4).prop_map(|turns| turns.concat())
    };
    let retry = Decision::Retry {
        checked: true,
        verdict: Verdict::Unknown,
    };
    let made_under = select(vec![WHOLE_TEAM, WHOLE_TEAM, Setup::default()]);
    (made_under, 2..20_u8, turns(Decision::Approve), turns(retry)).prop_map(
        |(setup, tens, approvals, retries)| {
            let create = Step::Create {
                task: Task::Add(tens * 10),
                ttl: 86_400,
            };
            let start = vec![Step::Reload(setup), create, Step::Reload(WHOLE_TEAM)];
            [start, approvals, vec![FAILS], retries].concat()
        },
    )
}

/// Two reviewers vote on a batch whose first and last steps need them both. The second may stop short.
fn votes_on_batch() -> impl Strategy<Value = Vec<Step>> {
    let vote = |view, requests: &[usize]| {
        let read = |&request| [Step::Open { view, request }, on_newest(Decision::Ready)];
        let mut steps: Vec<Step> = requests.iter().flat_map(read).collect();
        steps.push(Step::DecideTogether {
            approves: true,
            count: requests.len(),
        });
        steps
    };
    let second = select(vec![vec![1, 0], vec![1], vec![0]]);
    let end = prop_oneof![progress(), Just(vec![FAILS])];
    (
        2..20_u8,
        proptest::bool::weighted(0.2),
        second,
        [upset(), upset()],
        end,
    )
        .prop_map(move |(tens, independent, second, [between, after], end)| {
            let batch = Batch {
                users: [1, 2, 3].map(|digit| tens * 10 + digit),
                count: 3,
                independent,
                ttl: 86_400,
            };
            let start = vec![Step::Reload(WHOLE_TEAM), Step::CreateBatch(batch)];
            [
                start,
                vote(DANAS_VIEW, &[2, 1, 0]),
                between,
                vote(0, &second),
                after,
                end,
            ]
            .concat()
        })
}

/// What may come between two votes. A change of the settings is often undone at once.
fn upset() -> impl Strategy<Value = Vec<Step>> {
    let changed = (any::<bool>(), team()).prop_map(|(longer_timeout, team)| {
        Step::Reload(Setup {
            longer_timeout,
            rule: None,
            team: Some(team),
        })
    });
    prop_oneof![
        20 => Just(Vec::new()),
        4 => changed.clone().prop_map(|reload| vec![reload]),
        4 => changed.prop_map(|reload| vec![reload, Step::Reload(WHOLE_TEAM)]),
        2 => Just(vec![Step::Restart]),
        1 => Just(vec![Step::ReplaceDana]),
    ]
}

fn team() -> impl Strategy<Value = Team> + Clone {
    any::<(bool, bool)>().prop_map(|(has_dana, asks_for_two)| Team {
        has_dana,
        asks_for_two,
    })
}

/// Most often, a running step succeeds and its verdict comes, in time or not.
fn progress() -> impl Strategy<Value = Vec<Step>> {
    let succeeds = Step::Finish {
        request: 0,
        code: None,
    };
    let pause = select(&[4, 5][..]).prop_map(|seconds| Step::Pass { seconds });
    prop_oneof![
        6 => prop_oneof![2 => verify(), 1 => pause].prop_map(move |then| vec![succeeds, then]),

        3 => step().prop_map(|step| vec![step]),
    ]
}

fn create_batch() -> impl Strategy<Value = Step> {
    let users = select(
        &[
            [0, 1, 2],
            [3, 0, 4],
            [5, 0, 6],
            [6, 7, 0],
            [7, 8, 9],
            [10, 11, 12],
        ][..],
    );
    let count = select(&[2, 3, 3][..]);
    (users, count, proptest::bool::weighted(0.25), ttl()).prop_map(
        |(users, count, independent, ttl)| {
            Step::CreateBatch(Batch {
                users,
                count,
                independent,
                ttl,
            })
        },
    )
}

fn ttl() -> impl Strategy<Value = u32> {
    select(&[60, 600, 86_400][..])
}

fn verdict() -> impl Strategy<Value = Verdict> {
    select(&[Verdict::Confirmed, Verdict::Contradicted, Verdict::Unknown][..])
}

fn verify() -> impl Strategy<Value = Step> {
    (recent(), verdict()).prop_map(|(request, verdict)| Step::Verify { request, verdict })
}

fn bypass() -> impl Strategy<Value = Step> {
    (select(&[60, 600][..]), 1..3_u32).prop_map(|(seconds, uses)| Step::Bypass { seconds, uses })
}

fn reload() -> impl Strategy<Value = Step> {
    let rule = select(&[None, Some(Rule::Allow), Some(Rule::Deny)][..]);
    let team = proptest::option::weighted(0.2, team());
    (any::<bool>(), rule, team).prop_map(|(longer_timeout, rule, team)| {
        Step::Reload(Setup {
            longer_timeout,
            rule,
            team,
        })
    })
}

/// One that closes its request after a minute, and one that leaves it open.
fn cause() -> impl Strategy<Value = Cause> {
    select(&[Cause::Invalid, Cause::Forbidden][..])
}

fn step() -> impl Strategy<Value = Step> {
    let task = prop_oneof![3 => (0..3_u8).prop_map(Task::Add), 1 => any::<bool>().prop_map(|confirmed| Task::Local { confirmed })];
    let code = select(
        &[
            None,
            Some(AttemptCode::SpawnFailed),
            Some(AttemptCode::Timeout),
        ][..],
    );
    prop_oneof![
        10 => (task, ttl()).prop_map(|(task, ttl)| Step::Create { task, ttl }),
        1 => create_batch(),
        2 => open(),
        3 => decide(),
        5 => (recent(), code).prop_map(|(request, code)| Step::Finish { request, code }),
        2 => (recent(), cause()).prop_map(|(request, cause)| Step::Refuse { request, cause }),
        1 => verify(),
        2 => recent().prop_map(|request| Step::Cancel { request }),
        1 => recent().prop_map(|request| Step::CancelBatch { request }),
        3 => select(&[1, 59, 60, 299, 300, 599, 600][..]).prop_map(|seconds| Step::Pass { seconds }),
        1 => bypass(),
        1 => (0..VIEWS).prop_map(|view| Step::Disconnect { view }),
        1 => Just(Step::EndSession),
        3 => reload(),
        1 => Just(Step::Restart),
    ]
}

fn open() -> impl Strategy<Value = Step> {
    (0..VIEWS, recent()).prop_map(|(view, request)| Step::Open { view, request })
}

fn decide() -> impl Strategy<Value = Step> {
    let decision = prop_oneof![
        1 => Just(Decision::Ready),
        6 => Just(Decision::Approve),
        4 => (any::<bool>(), verdict()).prop_map(|(checked, verdict)| Decision::Retry { checked, verdict }),
        2 => Just(Decision::Deny),
        2 => any::<bool>().prop_map(|by_hand| Decision::Close { by_hand }),
    ];
    let seldom = |bound| proptest::option::weighted(0.12, 0..bound);
    (decision, recent(), seldom(VIEWS), seldom(4)).prop_map(|(decision, binding, view, request)| {
        Step::Decide {
            decision,
            binding,
            view,
            request,
        }
    })
}

fn recent() -> impl Strategy<Value = usize> {
    prop_oneof![3 => Just(0), 1 => 1..4_usize]
}
