"""One question to a file. Each has the searches find facts, and turns those into a `Result`.

result           what every answer has, and its certificate
overview         the main job, `analyze`, and the same for three poolings side by side
decomposition    the network as formulas, and `operator` the laws of its activation and pooling
rank             of a matricization. `real_inputs` has the rank and the dimension beyond the grid
witness_inputs   the inputs on which a lower bound shows
rank_growth      how it follows the size of the image, and `survey` how it varies with random weights
spectrum         singular values in floating point, of a network or of any model
depth            what a rival needs, and `counterexample` the weights for which that is little
contains         whether one network can do all that another can
allocation       the best channels for a budget
universality     whether every tensor is realized. `realization` and `widths` are about one tensor
dimension        of the set of tensors
up_to_factor     what an answer says of a model that lacks the last weights
check            the verdict on a certificate. `encoding`, `schema` and `migration/` are about its JSON
"""
