(** * Running a network in exact fractions, and checking a minor modulo a number *)

From mathcomp Require Import ssreflect.
From Expressive Require Import Literals.
From mathcomp Require Import all_ssreflect all_algebra ssrZ zify.
From Expressive Require Import Definitions Basics Rank.

Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.
Close Scope Q_scope.

(** ** The evaluator: Definitions.v again, with lists so that nothing is computed twice *)

Definition of_nat (n : nat) : Q := inject_Z (Z.of_nat n).
Definition larger (p q : Q) : Q := if Qle_bool p q then q else p.
Definition fold_below (op : Q -> Q -> Q) (seed : Q) (n : nat) (v : nat -> Q) : Q := foldr op seed (mkseq v n).
Definition add_up := fold_below (fun p q => Qred (Qplus p q)) 0%QQ.

Definition run_activation (act : activation_kind) (z : Q) : Q := if act is ReLU then larger z 0%QQ else z.

Definition run_pool (kind : pooling_kind) (n : nat) (v : nat -> Q) : Q :=
  match kind with
  | Product => fold_below Qmult 1%QQ n v
  | Max => fold_below larger (v 0) n v
  | Average => Qmult (add_up n v) (Qinv (of_nat n))
  | Sum => add_up n v
  end.

Fixpoint run_conv (net : network) (F : nat -> nat -> Q) (t : tree) (w : address -> nat -> nat ->
  Q) (x : input) (outs : nat) : seq Q :=
  let channels :=
    match t with
    | Patch i => mkseq (F (x i)) (templates net)
    | Node r n child =>
        let members := mkseq (fun k => run_conv net F (child k) (below k w) x r) n in
        mkseq (fun a => run_pool (pooling net) n (fun k =>
          run_activation (activation net) (matrix_entry 0%QQ members k a))) r
    end in
  let matrix := w [::] in
  mkseq (fun c => add_up (size channels) (fun a => Qmult (matrix c a) (nth 0%QQ channels a))) outs.

Definition run (net : network) (F : seq (seq Q)) (w : table Q) (x : input) : Q :=
  nth 0%QQ (run_conv net (matrix_entry 0%QQ F) (layout net) (tied (shared net) (entry 0%QQ w)) x 1) 0.

(** ** The evidence for a minor

    The scores times [scale] are integers, and [inverse] inverts their matrix modulo [modulus]. That
    shows that the determinant is not zero, whether or not the modulus is a prime. *)

Record minor := Minor { row_inputs : seq (seq nat); column_inputs : seq (seq nat); scale : Z; modulus : Z;
  inverse : seq (seq Z) }.

Definition dot (u v : seq Z) : Z := foldr (fun pair rest => (pair.1 * pair.2 + rest)%ZZ) 0%ZZ (zip u v).

Definition inverts (p : Z) (n : nat) (B C : nat -> nat -> Z) : bool :=
  let columns := [seq (j, mkseq (C^~ j) n) | j <- iota 0 n] in
  all (fun i => let row := mkseq (fun k => (B i k mod p)%ZZ) n in
         all (fun column => (dot row column.2 mod p =? if i == column.1 then 1 else 0)%ZZ) columns)
           (iota 0 n).

Definition minor_holds (net : network) (rows : pred nat) (F : seq (seq Q)) (w : table Q) (m : minor) : bool :=
  let n := size (row_inputs m) in
  let at_ i j := splice rows (showing (nth [::] (row_inputs m) i)) (showing (nth [::] (column_inputs m) j)) in
  let scores := mkseq (fun i => mkseq (fun j => Qred (Qmult (inject_Z (scale m)) (run net F w (at_ i j)))) n)
    n in
  [&& all (all (fun d => d < templates net)) (row_inputs m), all (all (fun d => d < templates net))
    (column_inputs m),
      (1 <? modulus m)%ZZ, all (all (fun q => (Qden q =? 1)%positive)) scores
    & inverts (modulus m) n (fun i j => Qnum (matrix_entry 0%QQ scores i j)) (matrix_entry 0%ZZ (inverse m))].

Local Open Scope ring_scope.

Section Integers.
Variable R : ringType.

Lemma wholeD a b : whole (a + b)%ZZ = whole a + whole b :> R.
Proof. by rewrite /whole -intrD; congr intmul; lia. Qed.

Lemma wholeM a b : whole (a * b)%ZZ = whole a * whole b :> R.
Proof. by rewrite /whole -intrM; congr intmul; lia. Qed.

Lemma whole_nat n : whole (Z.of_nat n) = n%:R :> R. Proof. by rewrite /whole (_ : int_of_Z _ = n) //;
  lia. Qed.

Lemma whole_dot n f g : whole (dot (mkseq f n) (mkseq g n)) = \sum_(k < n) whole (f k) * whole (g k) :> R.
Proof.
rewrite -(big_iota _ _ _ (fun k => whole (f k) * whole (g k))) /mkseq.
by elim: iota => [|k s IH]; rewrite ?big_nil // big_cons -IH -wholeM -wholeD.
Qed.

End Integers.

Lemma det_whole (R : comRingType) n (B : 'M[Z]_n) : \det (map_mx whole B) = whole (\det B) :> R.
Proof. by rewrite [RHS]/whole -!det_map_mx; congr determinant; apply/matrixP => i j; rewrite !mxE. Qed.

Lemma inverts_determinant p n B C : (1 < p)%ZZ -> inverts p n B C -> \det (\matrix_(i < n, j < n) B i j) != 0.
Proof.
move=> p1 /all_belowP H; pose residues := 'Z_(Z.to_nat p).
have vanishes : whole p = 0 :> residues.
  by rewrite -[RHS](@char_Zp (Z.to_nat p)) -?whole_nat; [congr whole |]; lia.
have reduce z : whole (z mod p)%ZZ = whole z :> residues.
  by rewrite {2}(Z_div_mod_eq_full z p) wholeD wholeM vanishes mul0r add0r.
have : map_mx (whole : Z -> residues) (\matrix_(i < n, j < n) B i j) *m \matrix_(i, j) whole (C i j) = 1%:M.
  apply/matrixP => i j; have /= := H i (ltn_ord i); rewrite all_map => /all_belowP/(_ j (ltn_ord j))/Z.eqb_eq.
  move/(congr1 (whole : Z -> residues)); rewrite reduce whole_dot !mxE /= val_eqE => E.
  by transitivity (whole (if i == j then 1 else 0)%ZZ : residues);
    [rewrite -E; apply: eq_bigr => k _; rewrite !mxE reduce | case: eqP].
move/(congr1 determinant); rewrite det_mulmx det_whole det1; apply: contra_eqN => /eqP->.
by rewrite (whole_nat _ 0) mul0r eq_sym oner_neq0.
Qed.

Section Fractions.
Variable R : realFieldType.
Local Notation real := (@real R).

Lemma whole_le a b : (whole a <= whole b :> R) = (a <=? b)%ZZ.
Proof. by rewrite ler_int; lia. Qed.

Lemma denominator_gt0 d : 0 < whole (Zpos d) :> R.
Proof. by rewrite ltr0z; lia. Qed.

Lemma real_le p q : (real p <= real q) = Qle_bool p q.
Proof.
by rewrite ler_pdivrMr ?denominator_gt0 // mulrAC ler_pdivlMr ?denominator_gt0 // -!wholeM whole_le.
Qed.

Lemma real_eq p q : Qeq p q -> real p = real q.
Proof. by rewrite /Qeq => E; apply/le_anti; rewrite !real_le /Qle_bool; lia. Qed.

Lemma real_whole z : real (inject_Z z) = whole z. Proof. exact: divr1. Qed.
Lemma real_zero : real 0%QQ = 0. Proof. exact: real_whole. Qed.
Lemma real_one : real 1%QQ = 1. Proof. exact: real_whole. Qed.
Lemma real_nat n : real (of_nat n) = n%:R. Proof. by rewrite real_whole whole_nat. Qed.
Lemma real_reduced q : real (Qred q) = real q. Proof. exact/real_eq/Qred_correct. Qed.

Lemma real_times p q : real (Qmult p q) = real p * real q.
Proof. by rewrite /Literals.real mulf_div -!wholeM. Qed.

Lemma real_plus p q : real (Qplus p q) = real p + real q.
Proof. by rewrite /Literals.real addf_div ?lt0r_neq0 ?denominator_gt0 // -!wholeM -wholeD. Qed.

Lemma real_larger p q : real (larger p q) = Num.max (real p) (real q).
Proof. by rewrite /larger -real_le; case: leP. Qed.

Lemma real_fold op op' seed n v : (forall p q, real (op p q) = op' (real p) (real q)) ->
  real (fold_below op seed n v) = \big[op'/real seed]_(k < n) real (v k).
Proof.
move=> H; rewrite -(big_iota _ _ _ (real \o v)) /fold_below /mkseq.
by elim: iota => [|k s IH]; rewrite ?big_nil // big_cons -IH -H.
Qed.

Lemma real_sum n v : real (add_up n v) = \sum_(k < n) real (v k).
Proof. by rewrite (@real_fold _ +%R) ?real_zero // => p q; rewrite real_reduced real_plus. Qed.

Lemma real_pool kind n v : real (run_pool kind n v) = pool kind n (real \o v).
Proof.
case: kind; rewrite /= ?real_times ?real_sum ?(real_fold _ _ _ real_times) ?(real_fold _ _ _ real_larger)
  ?real_one //.
congr (_ * _); rewrite -whole_nat; case: n => [|n]; first by rewrite invr0; apply: real_zero.
exact: mul1r.
Qed.

Lemma run_convE net F t w x outs c : wide 1 t -> (c < outs)%N ->
  real (nth 0%QQ (run_conv net F t w x outs) c) =
    conv net (fun d a => real (F d a)) t (fun p c a => real (w p c a)) x c.
Proof.
elim: t w outs c => [i|r n child IH] w outs c filled lt; rewrite /= nth_mkseq // real_sum size_mkseq.
  by apply: eq_bigr => a _; rewrite real_times nth_mkseq.
case/wideP: filled => _ n0 filled; apply: eq_bigr => a _; rewrite real_times nth_mkseq // real_pool;
  congr (_ * _).
apply: eq_pool => // k kn; rewrite /= /matrix_entry nth_mkseq // -(IH k (below k w) r) ?filled //.
by case: activation; rewrite //= real_larger real_zero.
Qed.

(** The evaluator computes the score of Definitions.v, in every ordered field. *)
Theorem run_score net F w x : wide 1 (layout net) ->
  real (run net F w x) = score net (features_of R F) (weights_of R w) x.
Proof. by move=> filled; rewrite run_convE. Qed.

Lemma showing_on_grid M listed i : (0 < M)%N -> all (all (fun d => d < M)%N) listed ->
  on_grid M (showing (nth [::] listed i)).
Proof.
move=> M0 /all_nthP small j; rewrite /showing; case: (ltnP i (size listed)) => [/(small [::])/all_nthP H|le].
  by case: (ltnP j (size (nth [::] listed i))) => [/H|le] //; rewrite nth_default.
by rewrite (nth_default _ le) nth_nil.
Qed.

Theorem minor_checked net rows F w m : well_formed net -> minor_holds net rows F w m ->
  has_minor (templates net) rows (score net (features_of R F) (weights_of R w)) (size (row_inputs m)).
Proof.
case/well_formedP=> M0 filled _ _ /and5P[xs ys /Z.ltb_lt p1 integers /(inverts_determinant p1)].
set n := size _; set B := \matrix_(i, j) _ => nonzero.
exists (fun i => showing (nth [::] (row_inputs m) i)), (fun j => showing (nth [::] (column_inputs m) j)).
split; try by move=> ?; apply: showing_on_grid.
apply/nonsingularP; set D := \matrix_(i, j) _.
have : \det (map_mx (@whole R) B) != 0 by rewrite det_whole intr_eq0; move: (\det B) nonzero => z; lia.
suff -> : map_mx whole B = whole (scale m) *: D by rewrite detZ mulf_eq0 negb_or => /andP[].
apply/matrixP => i j; rewrite !mxE /matrix_entry !nth_mkseq // -run_score // -[whole (scale m)]real_whole
  -real_times -real_reduced.
move: integers; rewrite all_map => /all_belowP/(_ i (ltn_ord i));
  rewrite /preim /SimplPred [X in is_true X -> _]/fun_of_simpl.
rewrite all_map => /all_belowP/(_ j (ltn_ord j))/Pos.eqb_eq one.
by rewrite [RHS]/Literals.real one divr1.
Qed.

End Fractions.
