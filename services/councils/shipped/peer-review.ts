export const peerReview = `description: A draft, reviews by the other permitted models, and a final answer.
roles:
  author:
    prompt: You answer carefully and directly.
    members: [auto, { model: "auto:2", standby: true }]
  reviewer:
    prompt: You check other people's answers for errors and gaps. You are brief and specific.
    members: ["auto:2", "auto:3", { model: auto, standby: true }]
steps:
  - id: draft
    roles: author
    mode: LeaderSingle
  - id: review
    roles: reviewer
    prompt: |
      The request was: {{task}}

      Review the draft above. Name what is wrong or missing in it, if anything.
    outputs:
      verdict: { oneOf: [agree, disagree], optional: true }
  - id: final
    roles: author
    mode: LeaderSingle
    prompt: |
      Above are a draft and its reviews. Keep what is right in the draft, and mend what is not.
      Give only the final answer to this request, without mentioning the draft or the reviews:

      {{task}}
`;
