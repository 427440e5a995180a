export const changeProposal = `description: Proposes a change to the attached files, has it reviewed, and keeps it as a change review.
roles:
  engineer:
    prompt: You make the smallest change that does what is asked.
    members: [auto, { model: "auto:2", standby: true }]
  reviewer:
    prompt: You review changes for faults, and for anything that was not asked for.
    members: ["auto:2", "auto:3", { model: auto, standby: true }]
steps:
  - id: propose
    roles: engineer
    mode: LeaderSingle
    prompt: |
      {{task}}

      Write the patch as a unified diff. Mend whatever a review above has found.
    outputs: { summary: text, patch: text, build: { optional: true } }
    artifact: change
  - id: review
    roles: reviewer
    sees: propose
    prompt: |
      The request was: {{task}}

      Review the change above.
    outputs: { findings: text, verdict: [approve, revise] }
    repeat: { max: 2, from: propose, until: { verdict: approve } }
result: propose
`;
