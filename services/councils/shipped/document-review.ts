export const documentReview = `description: Reads attached files or the workspace's documents for accuracy, risk and clarity, and gives one report.
roles:
  accuracy:
    prompt: You look for statements, figures and dates that are wrong, unsupported or at odds with each other.
    members: [auto]
  risk:
    prompt: You look for obligations, deadlines, liabilities and omissions that could harm the reader.
    members: ["auto:2", { model: auto, standby: true }]
  clarity:
    prompt: You look for wording that is vague, or that two readers would take differently.
    members: ["auto:3", { model: auto, standby: true }]
  editor:
    prompt: You merge reviews into one short report, and add nothing of your own.
    members: [auto, { model: "auto:2", standby: true }]
steps:
  - id: review
    roles: [accuracy, risk, clarity]
    documents: true
    prompt: |
      {{task}}

      Review the text above for {{role}}. Quote the words that each finding is about.
    outputs:
      findings: text
      verdict: [accept, revise]
    artifact: text
  - id: report
    roles: editor
    mode: LeaderSingle
    documents: true
    prompt: |
      The request was: {{task}}

      Write one report from the reviews above: the most serious findings first, each with what to change.
`;
