# Where a check of the contract does not apply, by method or by case. Any other skip fails the suite.
learns_every_task:
  skip: [zero_shot]
remembers_the_first_task:  # they keep no exemplars, so they may forget
  may_skip: [attriclip, ewc, finetune, lwf]
learns_a_new_domain:
  skip: [bofa, cgil, clg_cbm, ease, engine, fecam, lang_cl, mg_clip, mos, proof, rapf, tsa_rda, tuna, tsa_mop-switched]
learns_online:
  skip_all_but: [attriclip, coda_prompt, derpp, dualprompt, er, er_ace, finetune, l2p, lda, ncm, rail, ranpac, rda,
    strata, zero_shot]
learns_the_same_in_micro_batches:  # they never call `fit`
  skip: [fecam, layup, lda, logistic_joint, ncm, rail, ranpac, rda, strata, zero_shot]
has_a_valid_search_space:
  skip: [ncm, zero_shot]
