//! English text analysis: stemming, stop words and phrasal verbs.

use frostem::{Algorithm, Stemmer};

/// Returns the stem of a lowercase `word`. Irregular forms and British spellings share the regular
/// stem.
pub(super) fn stem_word(word: &str) -> String {
    let word = lemmatize_irregular(word);
    let american_spelling = ["se", "sed", "ses", "ser", "sing", "sation", "sations"]
        .iter()
        .find_map(|suffix| {
            let prefix = word
                .strip_suffix(suffix)
                .filter(|prefix| prefix.len() > 3 && prefix.ends_with(['i', 'y']))?;
            Some([prefix, "z", &suffix[1..]].concat())
        });
    Stemmer::new(Algorithm::English)
        .stem(american_spelling.as_deref().unwrap_or(word))
        .into_owned()
}

fn lemmatize_irregular(word: &str) -> &str {
    match word {
        "built" => "build",
        "chose" | "chosen" => "choose",
        "forgot" | "forgotten" => "forget",
        "froze" | "frozen" => "freeze",
        "gave" | "given" => "give",
        "got" => "get",
        "hung" => "hang",
        "indices" => "index",
        "kept" => "keep",
        "made" => "make",
        "overwrote" | "overwritten" => "overwrite",
        "paid" => "pay",
        "ran" => "run",
        "sent" => "send",
        "shown" => "show",
        "spent" => "spend",
        "took" => "take",
        "wrote" | "written" => "write",
        _ => word,
    }
}

/// Joins a verb and its particle, which is otherwise a stop word: "logging in" becomes "login".
pub(super) fn join_phrasal_verb(first: &str, second: &str) -> Option<&'static str> {
    const PAIRS: [(&str, &str, &str); 12] = [
        ("back", "up", "backup"),
        ("clean", "up", "cleanup"),
        ("log", "in", "login"),
        ("log", "into", "login"),
        ("log", "on", "login"),
        ("log", "out", "logout"),
        ("on", "demand", "ondemand"),
        ("set", "up", "setup"),
        ("sign", "in", "login"),
        ("sign", "up", "signup"),
        ("speed", "up", "speedup"),
        ("time", "out", "timeout"),
    ];
    let matches_pair = |(verb, particle, _): &&(&str, &str, &str)| {
        second.eq_ignore_ascii_case(particle)
            && first
                .get(..2)
                .is_some_and(|start| start.eq_ignore_ascii_case(&verb[..2]))
            && stem_word(&first.to_ascii_lowercase()) == *verb
    };
    PAIRS
        .iter()
        .find(matches_pair)
        .map(|(.., compound)| *compound)
}

/// Whether a lowercase `word` is an English stop word, or one of the most frequent German ones.
#[rustfmt::skip]
pub(super) fn is_stop_word(word: &str) -> bool {
    matches!(
        word,
        "a" | "about" | "after" | "again" | "all" | "already" | "also" | "am" | "an" | "and" | "any" | "anymore"
        | "anything" | "are" | "aren" | "as" | "at" | "be" | "because" | "been" | "before" | "being" | "but"
        | "by" | "can" | "cannot" | "cant" | "could" | "couldn" | "d" | "did" | "didn" | "do" | "does"
        | "doesn" | "doesnt" | "doing" | "don" | "dont" | "even" | "ever" | "for" | "from" | "had" | "has"
        | "hasn" | "have" | "haven" | "having" | "he" | "hello" | "her" | "here" | "hi" | "him" | "his" | "how"
        | "i" | "if" | "im" | "in" | "into" | "is" | "isn" | "it" | "its" | "itself" | "just" | "keeps" | "ll"
        | "m" | "may" | "me" | "might" | "must" | "my" | "myself" | "need" | "no" | "nor" | "not" | "of"
        | "off" | "on" | "once" | "only" | "onto" | "or" | "our" | "out" | "over" | "please" | "possible"
        | "re" | "really" | "s" | "said" | "say" | "says" | "shall" | "she" | "should" | "so" | "some"
        | "someone" | "something" | "somewhere" | "still" | "such" | "t" | "tell" | "tells" | "than"
        | "thanks" | "that" | "the" | "their" | "them" | "then" | "there" | "these" | "they" | "thing"
        | "things" | "this" | "those" | "though" | "through" | "to" | "too" | "up" | "us" | "ve" | "very"
        | "via" | "want" | "wants" | "was" | "wasn" | "way" | "we" | "were" | "what" | "whats" | "when"
        | "where" | "whether" | "which" | "while" | "who" | "whom" | "why" | "will" | "with" | "won" | "wont"
        | "would" | "yet" | "you" | "your"
        | "actually" | "anyway" | "barely" | "basically" | "completely" | "constantly" | "exactly" | "forever"
        | "halfway" | "hardly" | "hopefully" | "kindly" | "maybe" | "perhaps" | "plenty" | "pretty"
        | "probably" | "quite" | "rather" | "simply" | "somehow" | "suddenly" | "thank" | "totally"
        | "unfortunately" | "wonder" | "wondering"
        | "auf" | "das" | "dem" | "den" | "der" | "ein" | "eine" | "einen" | "es" | "für" | "gibt" | "ich"
        | "ist" | "kann" | "mein" | "meine" | "meinen" | "mich" | "nicht" | "und" | "von" | "warum" | "wie"
        | "wo" | "zu"
    )
}
