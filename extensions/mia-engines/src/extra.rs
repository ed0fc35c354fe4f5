/// A part of a request that it can do without.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Extra {
    TopP,
    Temperature,
    StreamOptions,
    OldLimitName,
    ModelLimit,
    OutputSchema,
    EarlierReasoning,
    Effort,
    Documents,
    Images,
}

/// How refusals name each: the starts of words, in lower case and without underscores.
#[rustfmt::skip]
const WORDINGS: [(Extra, &[&str]); 10] = [
    (Extra::TopP, &["topp"]),
    (Extra::Temperature, &["temperature"]),
    (Extra::StreamOptions, &["streamoptions", "includeusage"]),
    (Extra::OldLimitName, &["use maxcompletiontokens"]),
    (Extra::ModelLimit, &["maxtokens", "maxcompletiontokens", "maxoutputtokens"]),
    (Extra::OutputSchema, &["responseformat", "response format", "schema", "jsonschema", "responsejsonschema", "outputconfig format", "json mode"]),
    (Extra::EarlierReasoning, &["signature", "thoughtsignature", "reasoningcontent", "reasoningdetails"]),
    (Extra::Effort, &["effort", "reasoningeffort", "thinking", "outputconfig"]),
    (Extra::Documents, &["pdf", "file", "document", "content type"]),
    (Extra::Images, &["image", "vision", "multimodal"]),
];

impl Extra {
    pub(crate) fn named_in(complaint: &str) -> Vec<Self> {
        let complaint = complaint.to_lowercase().replace('_', "");
        let words = complaint
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty());
        let text: String = words.flat_map(|word| [" ", word]).collect();
        let is_named = |wordings: &[&str]| {
            wordings
                .iter()
                .any(|start| text.contains(&format!(" {start}")))
        };
        WORDINGS
            .into_iter()
            .filter_map(|(extra, wordings)| is_named(wordings).then_some(extra))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_start_of_a_word_names_a_part() {
        let cases: [(&str, &[Extra]); 4] = [
            ("generationConfig.topP is out of range", &[Extra::TopP]),
            ("unsupported content[].type", &[Extra::Documents]),
            (
                "Invalid `signature` in `thinking` block",
                &[Extra::EarlierReasoning, Extra::Effort],
            ),
            ("The provisioned profile was stopped", &[]),
        ];
        for (complaint, named) in cases {
            assert_eq!(Extra::named_in(complaint), named, "{complaint}");
        }
    }
}
