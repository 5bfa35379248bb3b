//! The action and the workflows. They are written into the user's repository, so they depend on
//! no other one.

macro_rules! template {
    ($path:literal) => {
        (concat!(".github/", $path), include_str!(concat!("../../templates/", $path)))
    };
}

const TEMPLATES: [(&str, &str); 7] = [
    template!("actions/paceline/action.yml"),
    template!("actions/paceline/steps.sh"),
    template!("actions/paceline/credentials.sh"),
    template!("actions/paceline/fetch-base.sh"),
    template!("actions/paceline/withdraw.sh"),
    template!("workflows/paceline.yml"),
    template!("workflows/paceline-forks.yml"),
];

/// Each file's path from the repository's root, and its text. `reporter` is the action's input.
pub fn files(
    default_branch: &str,
    workspace: &str,
    reporter: Option<&str>,
    uses_lfs: bool,
) -> [(&'static str, String); 7] {
    // A JSON string is a YAML string.
    let quoted = |text: &str| serde_json::json!(text).to_string();
    let reporter =
        reporter.map(|it| format!("\n          reporter: {}", quoted(it))).unwrap_or_default();
    TEMPLATES.map(|(path, template)| {
        let text = template
            .replace("\r\n", "\n")
            .replace(r#"branches: ["main"]"#, &format!("branches: [{}]", quoted(default_branch)))
            .replace("lfs: false", &format!("lfs: {uses_lfs}"))
            .replace(r#"directory: ".""#, &format!("directory: {}{reporter}", quoted(workspace)));
        (path, text)
    })
}
