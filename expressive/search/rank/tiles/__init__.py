"""One small gadget, many times: the searches for the rule `tiles`.

A gadget compares a row patch with a column patch. Its channel is an *alarm*: zero if they pass its test, and
else positive. Later layers add up the alarms of all the copies, and one ReLU tells whether that sum is zero.

    route       the layers through which the channels go
    gadgets     the tests that a layer can make
    packing     as many copies of a gadget as the partition allows
    lanes       the weights of one layer, from what its channels should hold
    opening     the lanes from the patches up to the tests
    gathering   another opening, in which markers carry the patches through maxima
    alarms      the lanes from the tests up to the score
    recurrent   the same gadget in a recurrent network
    search      picks the best

`products` is for polynomial networks, which multiply their tiles. All of these only guess: the rule computes
what a guess is worth. See proofs/tiles.md.
"""
