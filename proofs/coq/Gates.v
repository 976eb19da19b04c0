(** * Networks as circuits of AND and OR

    Under product pooling, "false" is 0 and "true" lies strictly between 0 and 1. Under max pooling,
    "false" is 1 instead. Either way a window is the AND of its members, a mean of channels is their OR,
    and no activation changes a value. A score that is true exactly on a diagonal gives a minor. *)

From mathcomp Require Import all_ssreflect all_algebra zify ring.
From Expressive Require Import Definitions Basics Rank.

Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.

Definition has_gates (kind : pooling_kind) : bool := if kind is Product then true else is_max kind.

Local Open Scope ring_scope.

Section Gates.
Variables (R : realFieldType) (net : network) (F : features R).
Hypothesis gated : has_gates (pooling net).
Local Notation M := (templates net).

(** How far a value is from "false". *)
Definition truth (v : R) : R := if is_max (pooling net) then 1 - v else v.
Definition encodes (v : R) (b : bool) : Prop := 0 <= truth v < 1 /\ (0 < truth v) = b.

Definition signal (b : bool) : R := truth (if b then 2%:R^-1 else 0).

Lemma encodes_signal b : encodes (signal b) b.
Proof.
rewrite /encodes (_ : truth (signal b) = if b then 2%:R^-1 else 0); last first.
  by rewrite /signal /truth; case: is_max; rewrite ?subKr.
by case: b; rewrite ?lexx ?ltr01 ?ltxx // invr_ge0 invr_gt0 invf_lt1 ?ler0n ?ltr0n ?ltr1n.
Qed.

Lemma encodes_activate act v b : encodes v b -> activate act v = v.
Proof.
case=> /andP[low high] _; apply: activate_id; move: low high; rewrite /truth.
by case: is_max => // _; rewrite ltrBlDr ltrDl => /ltW.
Qed.

Lemma and_gate n (v : nat -> R) (P : pred nat) : (0 < n)%N -> (forall k, (k < n)%N -> encodes (v k) (P k)) ->
  encodes (pool (pooling net) n v) (all P (iota 0 n)).
Proof.
rewrite /encodes /truth; case: pooling gated => // _ n0 H.
  rewrite /= in H *; elim: n n0 H => // -[_ _ H|n IH _ H]; first by rewrite big_ord1 /= andbT; apply: H.
  have [//|k /ltnW/H //|/andP[p0 p1] front] := IH; have [/andP[v0 v1] back] := H n.+1 (ltnSn _).
  rewrite big_ord_recr iota_last all_cat -front /= andbT -back mulr_ge0 ?mulr_ilt1 //.
  by rewrite !lt0r mulr_ge0 // p0 v0 mulf_eq0 negb_or !andbT.
have [k kn E] := max_attained v n0; rewrite [is_max _]/= in H *; have [range Pk] := H k kn.
split; first by rewrite E.
apply/idP/all_belowP => [small l ln|/(_ k kn)]; last by rewrite E Pk.
by have [_ <-] := H l ln; apply: lt_le_trans small _; rewrite lerB // max_ge.
Qed.

Lemma or_gate n (v : nat -> R) (P : pred nat) : (0 < n)%N -> (forall k, (k < n)%N -> encodes (v k) (P k)) ->
  encodes ((\sum_(k < n) v k) / n%:R) (has P (iota 0 n)).
Proof.
move=> n0 H; have positive : 0 < n%:R :> R by rewrite ltr0n.
have low (k : 'I_n) : 0 <= truth (v k) by have [/andP[]] := H k (ltn_ord k).
have high (k : 'I_n) : truth (v k) < 1 by have [/andP[]] := H k (ltn_ord k).
rewrite /encodes (_ : truth _ = (\sum_(k < n) truth (v k)) / n%:R); last first.
  by rewrite /truth; case: is_max; rewrite // sumrB sumr_const card_ord mulrBl divff ?gt_eqF.
rewrite divr_ge0 ?sumr_ge0 ?ler0n // ltr_pdivrMr // ltr_pdivlMr // mul0r mul1r; split.
  rewrite -[n in n%:R]card_ord -sumr_const (bigD1 (Ordinal n0)) // [X in _ < X](bigD1 (Ordinal n0)) //.
  by apply: ltr_leD => //; apply: ler_sum => k _; apply/ltW.
rewrite lt0r sumr_ge0 // andbT psumr_eq0 //; apply/allPn/has_belowP => [[k _ nonzero]|[k kn Pk]].
  by exists k => //; have [_ <-] := H k (ltn_ord k); rewrite lt0r low andbT.
by exists (Ordinal kn); rewrite ?mem_index_enum //= gt_eqF //; have [_ ->] := H k kn.
Qed.

(** The row of weights that takes the mean of the channels [pick 0], ..., [pick (m - 1)]. *)
Definition mean_of (m : nat) (pick : nat -> nat) (a : nat) : R := (\sum_(j < m) (a == pick j)%:R) / m%:R.

Lemma gate_node r n child (w : weights R) x c m pick (P : nat -> pred nat) :
  (0 < n)%N -> (0 < m)%N -> w [::] c = mean_of m pick -> (forall j, (j < m)%N -> (pick j < r)%N) ->
  (forall j k, (j < m)%N -> (k < n)%N -> encodes (conv net F (child k) (below k w) x (pick j)) (P j k)) ->
  encodes (conv net F (Node r n child) w x c) (has (fun j => all (P j) (iota 0 n)) (iota 0 m)).
Proof.
move=> n0 m0 top picked H.
pose channel a := pool (pooling net) n (fun k =>
  activate (activation net) (conv net F (child k) (below k w) x a)).
rewrite (_ : conv _ _ _ _ _ _ = (\sum_(j < m) channel (pick j)) / m%:R).
  apply: (or_gate (v := channel \o pick)) => // j jm; apply: and_gate => // k kn.
  by rewrite (encodes_activate _ (H j k jm kn)); apply: H.
rewrite /= top; under eq_bigr do rewrite mulrAC mulr_suml.
rewrite -mulr_suml exchange_big; congr (_ / _); apply: eq_bigr => j _.
by rewrite (sum_single channel) ?picked.
Qed.

(** ** The rank of a diagonal *)

(** All ones less a diagonal of small numbers. One more row and column of ones may follow. *)
Lemma ones_nonsingular T (spare : bool) (d : nat -> R) : (forall i, (i < T)%N -> 0 < d i < 1) ->
  nonsingular (T + spare) (fun i j => 1 - (i == j)%:R * if (j < T)%N then d j else 0).
Proof.
move=> small c null; pose total := \sum_(i < T + spare) c i.
have column j : (j < T + spare)%N -> total = c j * if (j < T)%N then d j else 0.
  move=> lt; apply/eqP; rewrite -subr_eq0 -(sum_single (fun i => c i * if (j < T)%N then d j else 0) lt)
    -sumrB -[X in _ == X](null j lt).
  by apply/eqP/eq_bigr => i _; rewrite mulrBr mulr1 mulrCA.
have share j : (j < T)%N -> c j = total / d j.
  by move=> lt; have /andP[d0 _] := small j lt; rewrite (column j) ?lt ?mulfK ?gt_eqF ?ltn_addr.
move=> i lt; suff zero : total = 0.
  have first j : (j < T)%N -> c j = 0 by move/share->; rewrite zero mul0r.
  have [/first //|last] := ltnP i T; have [E ->] : (T + spare = T.+1 /\ i = T)%N by lia.
  by move: zero; rewrite /total E big_ord_recr /= big1 ?add0r // => j _; apply: first.
have [E|E] : (T + spare = T.+1 \/ T + spare = T)%N by lia.
  by rewrite (column T) ?E // ltnn mulr0.
have large : 1 < \sum_(j < T) (d j)^-1.
  rewrite E in lt; rewrite (bigD1 (Ordinal lt)) //=; have /andP[d0 d1] := small i lt.
  by rewrite ltr_wpDr ?invf_gt1 // sumr_ge0 // => j _; have /andP[/ltW] := small j (ltn_ord j);
    rewrite invr_ge0.
have /eqP : total * (\sum_(j < T) (d j)^-1 - 1) = 0.
  by rewrite mulrBr mulr1 mulr_sumr -(eq_bigr _ (fun (j : 'I_T) _ => share j (ltn_ord j))) /total E subrr.
by rewrite mulf_eq0 subr_eq0 (gt_eqF large) orbF => /eqP.
Qed.

Lemma encodes_false v : encodes v false -> truth v = 0.
Proof. by case=> /andP[low _]; rewrite lt0r low andbT => /eqP. Qed.

Lemma gates_nonsingular T (spare : bool) (D : nat -> nat -> R) : (spare -> is_max (pooling net)) ->
  (forall i j, (i < T + spare)%N -> (j < T + spare)%N -> encodes (D i j) ((i == j) && (j < T)%N)) ->
  nonsingular (T + spare) D.
Proof.
move=> only_max H.
have on i : (i < T)%N -> 0 < truth (D i i) < 1.
  by move=> lt; have [||/andP[_ ->] ->] := H i i; rewrite ?ltn_addr // eqxx lt.
have off i j : (i < T + spare)%N -> (j < T + spare)%N -> (i == j) && (j < T)%N = false -> truth (D i j) = 0.
  by move=> li lj E; apply: encodes_false; rewrite -E; apply: H.
move: on off only_max; rewrite /truth; case: is_max => on off only_max.
  apply: eq_nonsingular (@ones_nonsingular T spare _ on) _ => i j li lj; rewrite -[RHS](subKr 1);
    congr (_ - _).
  by case: eqP (off i j li lj) => [->|_ -> //]; rewrite ?mul0r // mul1r; case: ifP => // _ ->.
apply: triangular_nonsingular => [i j lt|i lt]; first by apply: off; lia.
by have /andP[/gt_eqF->] := on i ltac:(lia).
Qed.

(** Some input of the rows makes [P] false whatever the columns show, and the other way round. *)
Definition can_fail (rows : pred nat) (P : pred input) : Prop :=
  exists x y, [/\ on_grid M x, on_grid M y, forall z, ~~ P (splice rows x z) &
    forall z, ~~ P (splice rows z y)].

Theorem gates_minor rows (A : tensor R) (P : pred input) (xs ys : nat -> input) T (spare : bool) :
  (forall x, on_grid M x -> encodes (A x) (P x)) ->
  (forall i, on_grid M (xs i)) -> (forall j, on_grid M (ys j)) ->
  (forall i j, (i < T)%N -> (j < T)%N -> P (splice rows (xs i) (ys j)) = (i == j)) ->
  (spare -> is_max (pooling net) /\ can_fail rows P) ->
  has_minor M rows A (T + spare).
Proof.
move=> H gx gy diagonal; case: spare => [/(_ isT)[max [x [y [x_on y_on fails_x fails_y]]]]|_].
  exists (fun i => if (i < T)%N then xs i else x), (fun j => if (j < T)%N then ys j else y).
  split=> [i|j|]; [by case: ifP | by case: ifP | apply: gates_nonsingular => // i j _ _].
  set z := splice _ _ _; rewrite (_ : _ && _ = P z); first by apply/H/splice_on_grid; case: ifP.
  rewrite /z; case: (ltnP j T) => lj; last by rewrite andbF (negbTE (fails_y _)).
  by case: ltnP => li; rewrite ?diagonal ?(negbTE (fails_x _)) //; lia.
exists xs, ys; split=> //; apply: gates_nonsingular => // i j; rewrite addn0 => li lj.
by rewrite lj andbT -diagonal //; apply/H/splice_on_grid.
Qed.

End Gates.
